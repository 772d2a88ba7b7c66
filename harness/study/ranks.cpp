#include "harness/study/ranks.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/special_functions/binomial.hpp>
#include <map>

namespace tuner::harness {
namespace {

constexpr double wanted_confidence = 0.95;

std::vector<double> sorted(const std::vector<Bounds>& sample, double Bounds::* end) {
  std::vector<double> values(sample.size());
  std::ranges::transform(sample, values.begin(), end);
  std::ranges::sort(values);
  return values;
}

double middle(const std::vector<double>& values) {
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

/// Returns the chance that the true median is in the range left after `dropped` values are removed
/// at each end.
double coverage(std::size_t size, std::size_t dropped) {
  const boost::math::binomial below_the_median(static_cast<double>(size), 0.5);
  return 1 - 2 * cdf(below_the_median, static_cast<double>(dropped));
}

/// Returns 1 if `first` is certainly higher, -1 if it is certainly lower, and 0 otherwise.
int order(const Bounds& first, const Bounds& second) {
  if (first.least > second.most) return 1;
  return first.most < second.least ? -1 : 0;
}

/// Returns, for each sum, how many subsets of `chosen` scores add up to it.
std::map<int, double> count_sums(const std::vector<int>& scores, std::size_t chosen) {
  std::vector<std::map<int, double>> ways(chosen + 1);
  ways.front()[0] = 1;
  for (const int score : scores) {
    for (std::size_t size = chosen; size > 0; --size) {
      for (const auto& [sum, count] : ways[size - 1]) ways[size][sum + score] += count;
    }
  }
  return ways.back();
}

}  // namespace

MedianEstimate estimate_median(const std::vector<Bounds>& sample) {
  const std::vector<double> lows = sorted(sample, &Bounds::least);
  const std::vector<double> highs = sorted(sample, &Bounds::most);
  const std::size_t size = sample.size();
  std::size_t dropped = 0;
  while (coverage(size, dropped + 1) >= wanted_confidence) ++dropped;
  return {{middle(lows), middle(highs)},
          {lows.at(dropped), highs.at(size - 1 - dropped)},
          coverage(size, dropped)};
}

RankTest compare_ranks(const std::vector<Bounds>& first, const std::vector<Bounds>& second) {
  RankTest test;
  for (const Bounds& ours : first) {
    for (const Bounds& theirs : second) {
      ++test.pairs;
      if (order(ours, theirs) > 0) ++test.first_higher;
      if (order(ours, theirs) < 0) ++test.first_lower;
    }
  }
  std::vector<Bounds> all = first;
  all.insert(all.end(), second.begin(), second.end());
  std::vector<int> scores;
  for (const Bounds& value : all) {
    int& score = scores.emplace_back();
    for (const Bounds& other : all) score += order(value, other);
  }
  // Comparisons within a sample cancel, so the first sample's scores add up to this value.
  const int observed = test.first_higher - test.first_lower;
  double ways = 0;
  double as_extreme = 0;
  for (const auto& [sum, count] : count_sums(scores, first.size())) {
    ways += count;
    if (std::abs(sum) >= std::abs(observed)) as_extreme += count;
  }
  test.p_value = as_extreme / ways;
  return test;
}

int fewest_repeats_for(double p_value) {
  unsigned repeats = 1;
  while (2 / boost::math::binomial_coefficient<double>(2 * repeats, repeats) > p_value) ++repeats;
  return static_cast<int>(repeats);
}

}  // namespace tuner::harness
