// The intervals of a study, on simulated runs whose true effect is known.
#include <cmath>
#include <random>

#include "harness/series/pilot.hpp"
#include "harness/series/single_steps.hpp"
#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

using namespace harness;

constexpr int simulated_studies = 1000;

std::vector<CensoredCost> simulate_runs(std::mt19937& random, int repeats, double median,
                                        double deviation) {
  std::lognormal_distribution iterations(std::log(median), deviation);
  std::vector<CensoredCost> runs(static_cast<std::size_t>(repeats));
  for (CensoredCost& run : runs) run.amount = std::max(std::round(iterations(random)), 1.0);
  return runs;
}

TEST_CASE("a ratio's interval holds the true ratio, and the advised repeats find it") {
  constexpr double deviation = 0.6;
  const int repeats = repeats_needed(deviation, 2, 2, 2);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int covered = 0;
  int found = 0;
  for (int study = 0; study < simulated_studies; ++study) {
    std::vector<TaskCosts> tasks;
    for (const double median : {6, 15}) {
      tasks.push_back({simulate_runs(random, repeats, 2 * median, deviation),
                       simulate_runs(random, repeats, median, deviation)});
    }
    const MeanEstimate ratio = estimate_ratio(tasks, true, miss_rate_for(2));
    covered += ratio.low <= 2 && ratio.high >= 2 ? 1 : 0;
    found += ratio.low > 1 ? 1 : 0;
  }
  CHECK(covered == Approx(950).margin(20));
  CHECK(found == Approx(830).margin(60));
}

TEST_CASE("single steps give few false verdicts, though the kernels of one task are alike") {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  int false_verdicts = 0;
  for (int study = 0; study < simulated_studies; ++study) {
    std::vector<KernelShares> kernels;
    for (int task = 0; task < 10; ++task) {
      const std::vector<double> shares{static_cast<double>(random() % 2),
                                       static_cast<double>(random() % 2)};
      kernels.insert(kernels.end(), 3, {"", std::to_string(task), shares, shares});
    }
    const MeanEstimate difference =
        contrast_steps(kernels, 2).at(0).difference.value_or(MeanEstimate{1, 1, 1});
    false_verdicts += difference.low > 0 || difference.high < 0 ? 1 : 0;
  }
  CHECK(false_verdicts <= 65);
  CHECK(share_of_possible_gain(0.5, 2.0 / 3, 1) == Approx(0.5));
  CHECK(share_of_possible_gain(0.5, 0.1, 1) == 0);
  CHECK(share_of_possible_gain(0.5, 9, 1) == 1);
}

}  // namespace
}  // namespace tuner::test
