#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <vector>

#include "harness/device/runtime.hpp"
#include "harness/job/job.hpp"

namespace tuner::harness {

/// Work did not end in time. The GPU is still busy with it, so the process can only exit.
class Hang : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Queues one run of something.
using Work = std::function<void()>;

/// The one stream on which everything runs, with its deadline and its stopwatch.
class Queue {
 public:
  explicit Queue(std::chrono::seconds timeout) : timeout_(timeout) {}

  Stream stream() const { return stream_; }

  /// Throws Hang, or the runtime's error if a kernel faulted.
  void wait() const;

  /// The device's time for `work`, which must have run before. The other two lie just outside it.
  double microseconds_of(const Work& work, const Work& before = {}, const Work& after = {});

  /// For what probes cost, not for a score: each in turn, round after round, in bursts of about 2
  /// ms after a pause four times as long.
  std::vector<Samples> time_bursts(const std::vector<Work>& works, int rounds);

 private:
  std::chrono::seconds timeout_;
  Stream stream_ = runtime().make_stream();
  Runtime::Event start_ = runtime().make_event();
  Runtime::Event stop_ = runtime().make_event();
  std::uint32_t* gate_ = runtime().make_gate();
};

}  // namespace tuner::harness
