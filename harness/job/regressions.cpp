#include "harness/job/regressions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/job/statistics.hpp"

namespace tuner::harness {
namespace {

/// Without a noise allowance, a limit of 0 would refuse an exact copy of the seed half of the time.
constexpr double noise_between_jobs_percent = 1;
constexpr double noise_in_a_job_percent = 0.2;

double percent_slower(double speedup) { return 100 * (1 / speedup - 1); }

/// `speedup` is relative to the seed, and `at_best` is the upper end of its confidence interval.
struct Evidence {
  double speedup = 1;
  double at_best = 1;
  double noise_percent = 0;
};

void refuse_beyond(double limit_percent, const Evidence& evidence, const std::string& where,
                   Answer& answer) {
  if (answer.verdict != Verdict::correct ||
      percent_slower(evidence.at_best) <= limit_percent + evidence.noise_percent) {
    return;
  }
  answer.verdict = Verdict::regression;
  answer.reason = fmt::format("{}: it is {:.1f}% slower than the seed, and the task allows {}%",
                              where, percent_slower(evidence.speedup), limit_percent);
}

std::string name_inputs(const DistributionTimes& inputs) {
  return fmt::format("on {} inputs", inputs.distribution);
}

}  // namespace

void refuse_regression(Answer& answer, const Answer& seed) {
  if (answer.sharing == Sharing::shared || seed.sharing == Sharing::shared) return;
  const auto speed = [](const ShapeTimes& times) {
    return median_ratio(times.reference, times.candidates.at(0));
  };
  for (std::size_t index = 0; index < answer.times.size(); ++index) {
    const ShapeTimes& times = answer.times[index];
    if (!times.max_regression_percent) continue;
    const double speedup = speed(times) / speed(seed.times.at(index));
    refuse_beyond(*times.max_regression_percent, {speedup, speedup, noise_between_jobs_percent},
                  times.shape, answer);
  }
  for (const DistributionTimes& inputs : answer.other_distributions) {
    const auto seeds = std::ranges::find(seed.other_distributions, inputs.distribution,
                                         &DistributionTimes::distribution);
    if (seeds == seed.other_distributions.end()) continue;
    const Interval ours = speedup_over_reference(inputs.times, 0);
    const Interval theirs = speedup_over_reference(seeds->times, 0);
    refuse_beyond(
        inputs.max_regression_percent,
        {ours.estimate / theirs.estimate, ours.high / theirs.low, noise_between_jobs_percent},
        name_inputs(inputs), answer);
  }
}

void refuse_regression(Answer& answer, std::size_t candidate, std::size_t seed) {
  if (answer.sharing == Sharing::shared) return;
  const auto weigh = [&](const std::vector<ShapeTimes>& times) {
    const Interval speedup = speedup_over(times, candidate, seed);
    return Evidence{speedup.estimate, speedup.high, noise_in_a_job_percent};
  };
  for (const ShapeTimes& times : answer.times) {
    if (!times.max_regression_percent) continue;
    refuse_beyond(*times.max_regression_percent, weigh({times}), times.shape, answer);
  }
  // A kernel that is not faster on the scored inputs cannot win, so it need not be refused.
  if (answer.other_distributions.empty() || weigh(answer.times).speedup <= 1) return;
  for (const DistributionTimes& inputs : answer.other_distributions) {
    refuse_beyond(inputs.max_regression_percent, weigh(inputs.times), name_inputs(inputs), answer);
  }
}

}  // namespace tuner::harness
