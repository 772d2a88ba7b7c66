#include "harness/report/limits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tracer/diagnose/explanation.hpp"

namespace tuner::harness {

const tracer::Trace* find_longest_trace(const Answer& answer, const std::string& shape,
                                        bool of_reference) {
  const tracer::Trace* longest = nullptr;
  for (const ShapeTrace& each : answer.traces) {
    if (each.shape != shape || each.of_reference != of_reference) continue;
    if (longest == nullptr || each.trace.span_ns > longest->span_ns) longest = &each.trace;
  }
  return longest;
}

std::optional<tracer::Limit> find_limit(const Answer& answer, const std::string& shape) {
  const tracer::Trace* trace = find_longest_trace(answer, shape, false);
  return trace == nullptr ? std::nullopt : tracer::find_limit(*trace);
}

std::string describe_limits(const Answer& best) {
  std::string rows;
  for (const ShapeTimes& times : best.times) {
    const auto limit = find_limit(best, times.shape);
    if (!limit) continue;
    rows += fmt::format("  {:<28} {:>3.0f}% of the {} limit", times.shape,
                        100 * limit->share_of_peak, name_of(limit->kind));
    const auto launches = std::ranges::count_if(best.traces, [&](const ShapeTrace& each) {
      return each.shape == times.shape && !each.of_reference;
    });
    // Fusing several launches may gain much, though each has reached its own limit.
    if (launches > 1) rows += fmt::format(", in the longest of {} launches", launches);
    rows += launches == 1 && limit->is_reached() ? ", which leaves little to gain\n" : "\n";
  }
  return rows.empty() ? "" : "The best reaches:\n" + rows;
}

std::optional<agent::CauseGains> mean_cause_gains(const Answer& answer) {
  struct Sums {
    double microseconds = 0;
    std::map<std::string, double> gain_microseconds;
  };
  std::map<std::string, Sums> by_shape;
  for (const ShapeTrace& each : answer.traces) {
    if (each.of_reference) continue;
    const tracer::Explanation explanation = explain(each.trace);
    if (explanation.microseconds <= 0) continue;
    Sums& sums = by_shape[each.shape];
    sums.microseconds += explanation.microseconds;
    for (const tracer::Finding& finding : explanation.findings) {
      sums.gain_microseconds[name_of(finding.cause)] +=
          finding.gain_share * explanation.microseconds;
    }
  }
  if (by_shape.empty()) return std::nullopt;
  agent::CauseGains gains;
  for (const auto& [shape, sums] : by_shape) {
    for (const auto& [cause, microseconds] : sums.gain_microseconds) {
      gains[cause] += microseconds / sums.microseconds / static_cast<double>(by_shape.size());
    }
  }
  return gains;
}

}  // namespace tuner::harness
