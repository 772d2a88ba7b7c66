// Tracks probed launches from when they are queued until they end, and pools their record buffers.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <vector>

#include "tracer/runtime/cuda/record_buffer.hpp"
#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::tracer {

struct PendingLaunch;

/// A pair of events around a launch whose records are not read.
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
  std::uint64_t divisor;                       ///< The buffer has the full size divided by this.
  std::weak_ptr<const PendingLaunch> pending;  ///< The launch whose records the buffer holds.
  std::vector<std::shared_ptr<const Stopwatch>> timed_writers;
};

/// A probed launch of one kernel or of one graph.
struct PendingLaunch {
  std::shared_ptr<PooledBuffer> buffer;
  std::vector<protocol::Ended> launches;
  Event end;
  std::chrono::steady_clock::time_point queued;
  bool triggers_dependents = false;
  /// The launch's duration, once its records have been read. It outlives this object.
  std::shared_ptr<std::chrono::nanoseconds> span = std::make_shared<std::chrono::nanoseconds>();
};

class PendingLaunches {
 public:
  PendingLaunches(const Channel& channel, const protocol::Settings& settings)
      : channel_(channel), settings_(settings) {}

  /// Returns a pending launch that has exclusive use of a buffer in the current context until it is
  /// destroyed. The buffer has at least the full size divided by `divisor`.
  std::shared_ptr<PendingLaunch> prepare(std::uint64_t divisor = 1);

  /// Call once the launch is queued.
  void watch(std::shared_ptr<PendingLaunch> pending, CUstream stream);

  /// Reports each launch that has ended or timed out. Returns whether any are still running.
  bool poll();

  /// Call before the buffers' context is destroyed.
  void release_buffers() { buffers_.clear(); }

 private:
  void report(const PendingLaunch& pending, const protocol::Ended& ended) const;

  const Channel& channel_;
  protocol::Settings settings_;
  std::vector<std::shared_ptr<PooledBuffer>> buffers_;
  std::list<std::shared_ptr<PendingLaunch>> running_;
};

}  // namespace tuner::tracer
