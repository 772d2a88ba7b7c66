#pragma once

#include "tracer/metrics/private_launch.hpp"
#include "tracer/model/rewriter.hpp"

namespace tuner::tracer {

PrivateLaunch::Restoring restoring_for(const std::vector<InstructionCounts>& counts);

/// Runs experiments on one launch until its time is up.
class Experimenter {
 public:
  /// `counts` has a row for each instruction of the original, which takes `microseconds`.
  Experimenter(const Rewriter& rewriter, PrivateLaunch& launch,
               const std::vector<InstructionCounts>& counts, double microseconds,
               PrivateLaunch::Timeout time);

  /// Gives the experiment its times, or the reason why it was dropped.
  void run(Experiment& experiment) const;

 private:
  std::optional<Refusal> try_to_run(Experiment& experiment) const;
  /// Returns nothing once too little time is left for another run.
  std::optional<PrivateLaunch::Timeout> next_timeout() const;

  const Rewriter& rewriter_;
  PrivateLaunch& launch_;
  const std::vector<InstructionCounts>& counts_;
  std::chrono::duration<double, std::micro> launch_time_;
  std::chrono::time_point<std::chrono::steady_clock, PrivateLaunch::Timeout> deadline_;
};

}  // namespace tuner::tracer
