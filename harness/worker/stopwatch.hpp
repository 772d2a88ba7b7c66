// Times single calls for a score, in the state of cache and chip that the task asks for.
#pragma once

#include "harness/worker/stage.hpp"

namespace tuner::harness {

struct TimedCall {
  double microseconds = 0;
  double megahertz = 0;  ///< The SM clock, straight after it.
};

class Stopwatch {
 public:
  explicit Stopwatch(Stage& stage);

  /// Before a shape's first call. Every contender must have run once.
  void warm_up(Arena& arena, const Distribution& inputs);

  /// On inputs that nothing has seen before.
  TimedCall time(Arena& arena, Contender& contender, const Distribution& inputs);

 private:
  using Microseconds = std::chrono::duration<double, std::micro>;

  void load_the_chip(Arena& arena, Microseconds span) const;
  void settle_l2(const Arena& arena);

  Stage& stage_;
  GuardedMemory filler_;
  Microseconds reference_time_{};
  Microseconds rest_{};
};

}  // namespace tuner::harness
