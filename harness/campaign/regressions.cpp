#include "harness/campaign/regressions.hpp"

#include <fmt/core.h>

#include "harness/jobs/statistics.hpp"

namespace tuner::harness {
namespace {

/// Or a limit of 0 would refuse every second copy of the seed.
constexpr double noise_between_jobs_percent = 1;
constexpr double noise_in_a_job_percent = 0.2;

double percent_slower(double speedup) { return 100 * (1 / speedup - 1); }

void refuse(Answer& answer, const ShapeTimes& times, double speedup) {
  answer.verdict = Verdict::regression;
  answer.reason =
      fmt::format("{}: it is {:.1f}% slower than the seed, and the task allows {}%", times.shape,
                  percent_slower(speedup), times.max_regression_percent.value_or(0));
}

}  // namespace

void refuse_regression(Answer& answer, const Answer& seed) {
  const auto speed = [](const ShapeTimes& times) {
    return median_ratio(times.reference, times.entrants.at(0));
  };
  for (std::size_t index = 0; index < answer.times.size() && answer.verdict == Verdict::correct;
       ++index) {
    const ShapeTimes& times = answer.times[index];
    if (!times.max_regression_percent) continue;
    const double speedup = speed(times) / speed(seed.times.at(index));
    if (percent_slower(speedup) > *times.max_regression_percent + noise_between_jobs_percent) {
      refuse(answer, times, speedup);
    }
  }
}

void refuse_regression(Answer& answer, std::size_t entrant, std::size_t seed) {
  for (const ShapeTimes& times : answer.times) {
    if (!times.max_regression_percent || answer.verdict != Verdict::correct) continue;
    const Interval speedup = speedup_over({times}, entrant, seed);
    if (percent_slower(speedup.high) > *times.max_regression_percent + noise_in_a_job_percent) {
      refuse(answer, times, speedup.estimate);
    }
  }
}

}  // namespace tuner::harness
