#include "harness/job/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>

namespace tuner::harness {
namespace {

double weighted_mean(const std::vector<ShapeTimes>& times, const auto& figure_of) {
  double sum = 0;
  double weights = 0;
  for (const ShapeTimes& shape : times) {
    sum += shape.weight * figure_of(shape);
    weights += shape.weight;
  }
  return sum / weights;
}

}  // namespace

double speedup_vs_reference(const std::vector<ShapeTimes>& times, std::size_t candidate) {
  return std::exp(weighted_mean(times, [&](const ShapeTimes& shape) {
    return std::log(median_ratio(shape.reference, shape.candidates.at(candidate)));
  }));
}

std::size_t weakest_of(const std::vector<ShapeTimes>& times) {
  const auto weakest = std::ranges::min_element(times, {}, [](const ShapeTimes& shape) {
    return median_ratio(shape.reference, shape.candidates.at(0));
  });
  return static_cast<std::size_t>(weakest - times.begin());
}

Comparison Interval::comparison() const {
  constexpr double least_difference = 1.002;
  if (low > least_difference) return Comparison::better;
  return high < 1 / least_difference ? Comparison::worse : Comparison::undecided;
}

/// Uses a trimmed mean with the interval of Tukey and McLaughlin (1963), so that one outlier
/// neither fakes a gain nor hides one. Below ten rounds nothing is trimmed, which gives Student's t
/// interval.
Interval speedup_over(const std::vector<ShapeTimes>& times, std::size_t candidate,
                      std::size_t other) {
  std::vector<double> logarithms(times.at(0).reference.size());
  for (std::size_t round = 0; round < logarithms.size(); ++round) {
    logarithms[round] = weighted_mean(times, [&](const ShapeTimes& shape) {
      return std::log(shape.candidates.at(other).at(round) /
                      shape.candidates.at(candidate).at(round));
    });
  }
  std::ranges::sort(logarithms);
  const auto trimmed = std::ssize(logarithms) / 10;
  const std::vector<double> kept(logarithms.begin() + trimmed, logarithms.end() - trimmed);
  for (double& value : logarithms) value = std::clamp(value, kept.front(), kept.back());

  namespace statistics = boost::math::statistics;
  const auto count = static_cast<double>(kept.size());
  const double mean = statistics::mean(kept);
  const double squares = statistics::variance(logarithms) * static_cast<double>(logarithms.size());
  const double margin = quantile(boost::math::students_t(count - 1), 0.995) *
                        std::sqrt(squares / (count * (count - 1)));
  return {std::exp(mean - margin), std::exp(mean), std::exp(mean + margin)};
}

Interval speedup_over_reference(std::vector<ShapeTimes> times, std::size_t candidate) {
  for (ShapeTimes& shape : times) shape.candidates.push_back(shape.reference);
  return speedup_over(times, candidate, times.at(0).candidates.size() - 1);
}

bool may_take_lead(const Job& job, const std::vector<ShapeTimes>& times) {
  // The leader is chosen by scores from different jobs, which vary by about half of this 2% margin.
  constexpr double least_share_of_lead = 0.98;
  const BuiltCandidate& rival = job.candidates.back();
  if (job.campaign.empty() || !rival.incumbent || rival.source == job.candidates.front().source) {
    return false;
  }
  return speedup_vs_reference(times, 0) >=
         least_share_of_lead * speedup_vs_reference(times, job.candidates.size() - 1);
}

bool wants_more_rounds(const std::vector<ShapeTimes>& times, std::chrono::duration<double> spent) {
  constexpr double widest_margin = 0.0035;
  constexpr std::size_t most_rounds = 300;
  constexpr std::chrono::seconds longest(15);
  if (spent > longest || times.at(0).reference.size() >= most_rounds) return false;
  for (std::size_t next = 1; next < times[0].candidates.size(); ++next) {
    const Interval interval = speedup_over(times, next - 1, next);
    if (interval.high / interval.estimate > 1 + widest_margin) return true;
  }
  return false;
}

std::string describe(const Interval& interval) {
  return fmt::format("{:.3f}x (99% interval {:.3f} to {:.3f})", interval.estimate, interval.low,
                     interval.high);
}

}  // namespace tuner::harness
