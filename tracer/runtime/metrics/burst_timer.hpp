// Times launches in bursts. The stream waits until a whole burst is queued, so the host leaves no
// gap in it, and an untimed launch comes first, so the caches are warm.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "tracer/metrics/private_launch.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

/// Queues work in the timer's stream. It may throw std::runtime_error.
using Enqueue = std::function<void()>;

struct Turns {
  Enqueue original;
  Enqueue rewritten;
  /// Restores all that either launch may write. It comes before each burst.
  Enqueue restore;
  /// Restores only the small buffers, such as a tile counter, and so leaves the caches warm. It may
  /// be empty. If the original's time shows that its work depends on `reset` or on `restore`, that
  /// comes before each launch, and is not timed.
  Enqueue reset{};
  /// If set, `original` and `rewritten` queue other work too, and call `BurstTimer::mark` just
  /// before and just after the launch to time.
  bool marks_launch = false;
};

/// After a fault or a hang, every call is refused at once. A hung kernel keeps running, so the
/// process must then exit without freeing GPU memory or loading a module.
class BurstTimer {
 public:
  using Timeout = PrivateLaunch::Timeout;

  /// Uses the current context. Throws std::runtime_error if the GPU fails.
  explicit BurstTimer(CUstream stream);

  /// Set once a fault or a hang has made the GPU unusable.
  const std::optional<Refusal>& failure() const { return failure_; }

  /// Runs `work` once, and waits for it.
  std::optional<Refusal> run(const Enqueue& work, Timeout timeout);

  /// Does what `PrivateLaunch::time` promises.
  std::variant<PrivateLaunch::Times, Refusal> time_in_turns(const Turns& turns, Timeout timeout);

  /// See `Turns::marks_launch`.
  void mark();

 private:
  CUstream stream_;
  std::optional<Refusal> failure_;
};

}  // namespace tuner::tracer
