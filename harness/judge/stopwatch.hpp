// Times single calls for a score, with the L2 state and the GPU load that the task asks for.
#pragma once

#include "harness/judge/job_context.hpp"

namespace tuner::harness {

struct TimedCall {
  double microseconds = 0;
  double megahertz = 0;  ///< The SM clock, measured right after the call.
};

class Stopwatch {
 public:
  explicit Stopwatch(JobContext& context);

  /// Call this before timing a shape. The reference and every candidate must have run once.
  void warm_up(CaseState& state, const Distribution& inputs);

  /// Times one call on freshly drawn inputs.
  TimedCall time(CaseState& state, Runnable& runnable, const Distribution& inputs);

 private:
  using Microseconds = std::chrono::duration<double, std::micro>;

  void apply_load(CaseState& state, Microseconds span) const;
  void settle_l2(const CaseState& state);

  JobContext& context_;
  GuardedMemory filler_;
  Microseconds reference_time_{};
  Microseconds rest_{};
};

}  // namespace tuner::harness
