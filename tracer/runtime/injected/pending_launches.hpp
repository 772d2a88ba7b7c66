// Probed launches from their queuing to their end, and the buffers that they write to.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <vector>

#include "tracer/runtime/cuda/record_buffer.hpp"
#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::tracer {

struct PendingLaunch;

/// Around a launch that is only timed.
struct Stopwatch {
  Event start;
  Event stop;
  bool stop_is_queued = false;

  bool has_ended() const { return stop_is_queued && stop.status() != CUDA_ERROR_NOT_READY; }
};

struct PooledBuffer {
  PooledBuffer(ProbeKind kind, std::uint64_t bytes, std::uint64_t parts)
      : records(kind, bytes / parts), divisor(parts) {}

  RecordBuffer records;
  std::uint64_t divisor;                       ///< Of the full size.
  std::weak_ptr<const PendingLaunch> pending;  ///< Whose records it holds, until that is dropped.
  std::vector<std::shared_ptr<const Stopwatch>> timed_writers;
  std::chrono::nanoseconds last_launch{};  ///< How long the last one that was read took.
};

/// One kernel's launch, or one graph's.
struct PendingLaunch {
  std::shared_ptr<PooledBuffer> buffer;
  std::vector<protocol::Ended> launches;
  Event end;
  std::chrono::steady_clock::time_point queued;
  bool triggers_dependents = false;
};

class PendingLaunches {
 public:
  PendingLaunches(const Channel& channel, const protocol::Settings& settings)
      : channel_(channel), settings_(settings) {}

  /// With a buffer of the current context's that nothing else writes to, until the flight is
  /// dropped. It has at least the full size over `divisor`.
  std::shared_ptr<PendingLaunch> prepare(std::uint64_t divisor = 1);

  /// Call once the launch is queued.
  void watch(std::shared_ptr<PendingLaunch> pending, CUstream stream);

  /// Reports each flight that has ended, or is overdue. Returns whether any are left.
  bool poll();

  /// Before their context goes.
  void release_buffers() { buffers_.clear(); }

 private:
  void report(const PendingLaunch& pending, const protocol::Ended& ended) const;

  const Channel& channel_;
  protocol::Settings settings_;
  std::vector<std::shared_ptr<PooledBuffer>> buffers_;
  std::list<std::shared_ptr<PendingLaunch>> running_;
};

}  // namespace tuner::tracer
