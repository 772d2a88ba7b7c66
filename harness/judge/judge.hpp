#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "harness/judge/stopwatch.hpp"
#include "harness/judge/tracing.hpp"

namespace tuner::harness {

/// Answers one job: checks every entrant on every shape, then times, then traces.
class Judge {
 public:
  /// `publish` gets the answer that should stand if the process dies in the next step.
  using Publish = std::function<void(const Answer&)>;

  /// Runs nothing of a candidate, so whatever it throws is the machine's fault or the task's.
  Judge(Job job, const tracer::Tools& tools, const Path& memos);

  /// The process must then exit without clean-up; see JobContext.
  void answer(const Publish& publish);

 private:
  // These return the failure, if there is one.
  std::optional<Answer> check_and_time(const Publish& publish);
  std::optional<Answer> admit(const BuiltCandidate& candidate);
  std::optional<Answer> check(CaseState& state, Runnable& candidate, std::size_t distribution);
  std::optional<Answer> check_by_oracle(CaseState& state, double bound);
  std::optional<Answer> check_timed_call(CaseState& state, Runnable& runnable, bool is_trusted,
                                         double bound);
  std::optional<Answer> time_every_distribution();
  /// Adds `rounds` to the samples of each scored shape.
  std::optional<Answer> time_every_shape(std::size_t distribution, int rounds,
                                         std::vector<ShapeTimes>& times);
  std::optional<Answer> time_interleaved(CaseState& state, std::size_t distribution, int rounds,
                                         ShapeTimes& times);

  Job job_;
  Answer answer_;
  Tracing tracing_;  ///< Before the stage: it must see the reference's kernels being loaded.
  JobContext context_;
  Stopwatch stopwatch_;
  std::vector<double> error_bounds_;
  std::string whereabouts_;
  std::optional<std::size_t> candidate_;  ///< The one whose call is being checked.
};

}  // namespace tuner::harness
