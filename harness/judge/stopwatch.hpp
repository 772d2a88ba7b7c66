// Times single calls for a score, in the state of cache and chip that the task asks for.
#pragma once

#include "harness/judge/job_context.hpp"

namespace tuner::harness {

struct TimedCall {
  double microseconds = 0;
  double megahertz = 0;  ///< The SM clock, straight after it.
};

class Stopwatch {
 public:
  explicit Stopwatch(JobContext& context);

  /// Before a shape's first call. Every contender must have run once.
  void warm_up(CaseState& state, const Distribution& inputs);

  /// On inputs that nothing has seen before.
  TimedCall time(CaseState& state, Runnable& runnable, const Distribution& inputs);

 private:
  using Microseconds = std::chrono::duration<double, std::micro>;

  void load_the_chip(CaseState& state, Microseconds span) const;
  void settle_l2(const CaseState& state);

  JobContext& context_;
  GuardedMemory filler_;
  Microseconds reference_time_{};
  Microseconds rest_{};
};

}  // namespace tuner::harness
