#pragma once

#include <chrono>
#include <variant>

#include "platform/medians.hpp"
#include "tracer/metrics/metrics.hpp"
#include "tracer/metrics/tensor_map_sizes.hpp"
#include "tracer/model/probed_binary.hpp"

namespace tuner::tracer {

/// A launch whose memory nobody else uses: a job's, or a capture's. So it can run with a rewritten
/// binary that computes nonsense, faults or hangs. Every call starts from the launch's own inputs.
/// After a fault or a hang, later calls either work or are refused at once.
class PrivateLaunch {
 public:
  using Timeout = std::chrono::duration<double>;

  /// A kernel that takes its tiles from a counter must find that counter as it was, at each launch.
  enum class Restoring : std::uint8_t { as_needed, before_each_launch };

  struct Facts {
    Peaks peaks;
    Occupancy occupancy;
    std::uint32_t warps_to_hold = 1;    ///< See `SpliceOptions`.
    std::uint64_t scratch_address = 0;  ///< It never changes. scratch.hpp has the layout.
    TensorMapSizes tensor_maps{};
  };

  struct Counters {
    std::vector<std::uint32_t> words;
    TouchedBytes touched;
  };

  /// Each is the time of one launch in a burst, with no gap left by the host.
  struct Times {
    Samples original_microseconds;
    Samples microseconds;
  };

  virtual ~PrivateLaunch() = default;

  virtual std::variant<Facts, Refusal> facts() = 0;

  /// Clears the first `words` counters, runs `binary` once, and reads them. It clears and counts
  /// the sector maps only if `with_maps` is set.
  virtual std::variant<Counters, Refusal> count(const Bytes& binary, std::size_t words,
                                                bool with_maps, Timeout timeout) = 0;

  /// Times the original and `binary` in turns, in about 50 ms, or in 3 rounds if that is longer.
  /// Both get the same inputs, whatever `binary` writes.
  virtual std::variant<Times, Refusal> time(const Bytes& binary, Restoring restoring,
                                            Timeout timeout) = 0;

  /// Reads hardware counters for one launch of the original. The profiler is slow to start, and
  /// `timeout` includes that. Many machines forbid it, so a refusal is no error.
  virtual std::variant<DramBytes, Refusal> dram_bytes(Restoring restoring, Timeout timeout) = 0;
};

}  // namespace tuner::tracer
