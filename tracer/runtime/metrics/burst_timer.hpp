// Times launches in bursts. The stream waits until a whole burst is queued, so the host leaves no
// gap in it, and an untimed launch comes first, so the caches are warm.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "tracer/metrics/private_launch.hpp"
#include "tracer/runtime/metrics/own_kernel.hpp"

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
  bool must_restore = false;  ///< The work is known to depend on `reset` or on `restore`.
  bool is_brief = false;      ///< The rounds take about 5 ms instead of 50.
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

  /// Does what `PrivateLaunch::time` promises. No round but the first starts after `timeout`. A
  /// burst has hung once it takes `timeout` longer than the original's time can explain.
  std::variant<PrivateLaunch::Times, Refusal> time_in_turns(const Turns& turns, Timeout timeout);

  /// See `Turns::marks_launch`.
  void mark();

  /// Returns the time of one launch in a burst, whose length suits the expected time. This is for
  /// kernels that are known to work, so it throws std::runtime_error where the others refuse.
  double burst_microseconds(const Enqueue& launch, double expected_microseconds);

  /// The time of an empty kernel in a burst. It throws likewise.
  double launch_microseconds();

 private:
  /// How the launches of one call of `time_in_turns` are timed.
  struct Method {
    Enqueue before_each{};
    bool marks_launch = false;
    double expected_microseconds = 0;
    double marks_microseconds = 0;  ///< What the two events around a single launch add to its time.

    bool times_singly() const { return marks_launch || before_each; }
  };

  std::optional<Refusal> attempt(const std::function<void()>& steps, Timeout timeout);
  void wait(double expected_microseconds);
  void run_behind_gate(const Enqueue& work, double expected_microseconds);
  double single_microseconds(const Enqueue& launch, const Method& method, int launches);
  Method choose_method(const Turns& turns);
  double time_turn(const Enqueue& launch, const Enqueue& restore, const Method& method);

  CUstream stream_;
  OwnKernel empty_{"empty"};
  OwnKernel wait_at_gate_{"wait_at_gate"};
  std::uint32_t* gate_ = nullptr;  ///< In host memory, and never freed: that waits for the GPU.
  Event idle_;
  std::deque<Event> marks_;
  std::size_t marks_used_ = 0;
  Timeout patience_;
  std::optional<double> launch_microseconds_;
  std::optional<Refusal> failure_;
};

}  // namespace tuner::tracer
