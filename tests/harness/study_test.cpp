#include <algorithm>

#include "harness/study/ranks.hpp"
#include "harness/study/run_result.hpp"
#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

using namespace harness;

std::vector<Bounds> exactly(const std::vector<double>& values) {
  std::vector<Bounds> sample(values.size());
  std::ranges::transform(values, sample.begin(), [](double value) { return Bounds{value, value}; });
  return sample;
}

RunResult run_with(const std::vector<std::optional<double>>& scores, RunStatus::State state) {
  RunResult run;
  run.status.state = state;
  for (const std::optional<double> score : scores) {
    run.spent = {.iterations = std::ssize(run.steps), .tokens = 100 * std::ssize(run.steps)};
    run.steps.push_back({score, run.spent});
  }
  return run;
}

TEST_CASE("three runs give their whole range, and claim only 75% for it") {
  const MedianEstimate estimate = estimate_median(exactly({7, 2, 4}));
  CHECK(estimate.median.least == 4);
  CHECK(estimate.median.is_exact());
  CHECK(estimate.interval.least == 2);
  CHECK(estimate.interval.most == 7);
  CHECK(estimate.confidence == Approx(0.75));
  CHECK(estimate_median(exactly({5})).confidence == Approx(0).margin(1e-12));
}

TEST_CASE("ten runs give the sign test's interval, from the second value to the ninth") {
  const MedianEstimate estimate = estimate_median(exactly({1, 2, 3, 4, 5, 6, 7, 8, 9, 10}));
  CHECK(estimate.median.least == 5.5);
  CHECK(estimate.interval.least == 2);
  CHECK(estimate.interval.most == 9);
  CHECK(estimate.confidence == Approx(1 - 2 * 11.0 / 1024));
}

TEST_CASE("a run that never arrives ranks last, and one that still may leaves the median open") {
  const MedianEstimate one_lost = estimate_median(exactly({3, unbounded, 5}));
  CHECK(one_lost.median.least == 5);
  CHECK(one_lost.interval.most == unbounded);
  CHECK(estimate_median(exactly({3, unbounded, unbounded})).median.least == unbounded);

  const MedianEstimate open = estimate_median({{3, 3}, {4, unbounded}, {8, 8}});
  CHECK(open.median.least == 4);
  CHECK(open.median.most == 8);
}

TEST_CASE("the rank test gives the tabled p-values of Mann and Whitney") {
  const RankTest apart = compare_ranks(exactly({1, 2, 3}), exactly({4, 5, unbounded}));
  CHECK(apart.first_lower == 9);
  CHECK(apart.p_value == Approx(2.0 / 20));
  CHECK(compare_ranks(exactly({1, 2, 4}), exactly({3, 5, 6})).p_value == Approx(4.0 / 20));
  CHECK(compare_ranks(exactly({5, 7, 8, 9, 10}), exactly({1, 2, 3, 4, 6})).p_value ==
        Approx(4.0 / 252));
  CHECK(fewest_repeats_for(0.05) == 4);
  CHECK(fewest_repeats_for(0.05 / 6) == 5);
}

TEST_CASE("ties and open values favour neither side") {
  const RankTest lost =
      compare_ranks(exactly({unbounded, unbounded}), exactly({unbounded, unbounded}));
  CHECK(lost.first_higher + lost.first_lower == 0);
  CHECK(lost.p_value == 1);
  const RankTest open = compare_ranks({{4, unbounded}}, exactly({2, 6}));
  CHECK(open.first_higher == 1);
  CHECK(open.first_lower == 0);
}

TEST_CASE("arms that are alike are told apart no more often than the p-value says") {
  const std::vector<double> values{1, 2, 2, 3, 5, 8, 9, unbounded, unbounded, unbounded};
  std::vector<int> sides{0, 0, 0, 0, 0, 1, 1, 1, 1, 1};
  std::vector<double> p_values;
  do {
    std::array<std::vector<double>, 2> arms;
    for (std::size_t at = 0; at < values.size(); ++at) {
      arms.at(static_cast<std::size_t>(sides[at])).push_back(values[at]);
    }
    p_values.push_back(compare_ranks(exactly(arms[0]), exactly(arms[1])).p_value);
  } while (std::ranges::next_permutation(sides).found);
  for (const double level : p_values) {
    const auto alarms = std::ranges::count_if(p_values, [&](double p) { return p <= level; });
    CHECK(static_cast<double>(alarms) / 252 == Approx(level));
  }
}

TEST_CASE("a run's curve passes over failures, and holds its best if it ends early") {
  const RunResult ended = run_with({0.9, std::nullopt, 1.0, 0.8}, RunStatus::State::ended);
  CHECK(ended.best_so_far(5) == std::vector{0.9, 0.9, 1.0, 1.0, 1.0, 1.0});
  CHECK(ended.area(5).most == Approx(4.9 / 5));
  CHECK(ended.cost_to(0.9, Measure::iterations).most == 0);
  CHECK(ended.cost_to(1.0, Measure::tokens).most == 200);
  CHECK(ended.cost_to(1.1, Measure::iterations).least == unbounded);

  const RunResult waiting = run_with({0.9, 1.0}, RunStatus::State::waits_for_gpu);
  CHECK(waiting.area(5).least == Approx(1.0));
  CHECK(waiting.area(5).most == unbounded);
  CHECK(waiting.cost_to(1.1, Measure::iterations).least == 2);
}

}  // namespace
}  // namespace tuner::test
