#include "harness/report/feedback.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/job/statistics.hpp"
#include "harness/report/insight.hpp"
#include "platform/text.hpp"
#include "tracer/diagnose/explanation.hpp"

namespace tuner::harness {
namespace {

constexpr const char* shared_gpu_notice =
    "Another process used the GPU, so these times may be wrong.\n";

double speedup(const ShapeTimes& times) {
  return median_ratio(times.reference, times.candidates.at(0));
}

/// The bound is often far below the task's `tolerance`, which would mislead an agent that trades
/// accuracy for speed.
std::string describe_error(const Answer& answer) {
  const std::string text = fmt::format("largest error {:.2g}", answer.worst_error);
  if (answer.share_of_bound > 0) {
    return fmt::format("{}; errors {:.1f}x as large would fail", text, 1 / answer.share_of_bound);
  }
  // A seed that stands for the reference has no error of its own to go by.
  return answer.error_bound > 0 && answer.worst_error == 0
             ? fmt::format("{}; relative errors over {:.2g} would fail", text, answer.error_bound)
             : text;
}

}  // namespace

std::optional<Interval> against_incumbent(const Answer& answer) {
  const auto has_both = [](const ShapeTimes& times) {
    return times.candidates.size() == 2 && times.reference.size() > 1;
  };
  if (!answer.incumbent || answer.times.empty() || !std::ranges::all_of(answer.times, has_both)) {
    return std::nullopt;
  }
  return speedup_over(answer.times, 0, 1);
}

Comparison compare_with_incumbent(const Answer& answer, const Interval& gain) {
  return answer.sharing == Sharing::shared ? Comparison::undecided : gain.comparison();
}

std::vector<DistributionSpeed> speeds_on_other_distributions(const Answer& answer,
                                                             std::size_t candidate,
                                                             std::optional<std::size_t> rival) {
  std::vector<DistributionSpeed> speeds;
  speeds.reserve(answer.other_distributions.size());
  for (const auto& [distribution, times, limit] : answer.other_distributions) {
    speeds.push_back({distribution, speedup_vs_reference(times, candidate), {}});
    if (rival && rival != candidate) {
      speeds.back().vs_rival = speedup_over(times, candidate, *rival);
    }
  }
  std::ranges::sort(speeds, {}, &DistributionSpeed::vs_reference);
  return speeds;
}

std::vector<DistributionSpeed> speeds_on_other_distributions(const Answer& answer) {
  return speeds_on_other_distributions(
      answer, 0, against_incumbent(answer) ? std::optional<std::size_t>(1) : std::nullopt);
}

std::string describe(const std::vector<DistributionSpeed>& speeds, const std::string& reference,
                     const std::string& rival) {
  if (speeds.empty()) return "";
  std::string text = "On the other distributions, the worst first:\n";
  for (const DistributionSpeed& each : speeds) {
    text += fmt::format("  {:<16} {:.3f}x {}", each.distribution, each.vs_reference, reference);
    if (each.vs_rival) text += fmt::format("; against {}, {}", rival, describe(*each.vs_rival));
    text += '\n';
  }
  return text;
}

std::string describe_worst(const std::vector<DistributionSpeed>& speeds) {
  if (speeds.empty()) return "";
  return fmt::format(", and {:.3f}x on {} inputs, the worst of the others",
                     speeds.front().vs_reference, speeds.front().distribution);
}

std::string microseconds_text(double microseconds) {
  return fmt::format("{:.{}f}", microseconds, microseconds < 10 ? 2 : 1);
}

std::string describe_reference_choices(const Answer& answer) {
  std::string text;
  for (const ShapeTimes& times : answer.times) {
    if (times.reference_choices.empty()) continue;
    text += fmt::format("  {}:", times.shape);
    for (const auto& [choice, microseconds] : times.reference_choices) {
      text += fmt::format(" {} {} us;", choice, microseconds_text(microseconds));
    }
    text += fmt::format(" the reference is {}\n", times.reference_algorithm);
  }
  return text.empty() ? "" : fmt::format("{}, timed once to choose:\n{}", answer.reference, text);
}

std::string describe_conditions(const Answer& answer) {
  std::string text;
  std::vector<double> megahertz;
  for (const ShapeTimes& times : answer.times) {
    megahertz.insert(megahertz.end(), times.megahertz.begin(), times.megahertz.end());
  }
  if (!answer.timer.empty()) text += "Timer: " + answer.timer;
  if (!megahertz.empty()) {
    const auto [least, most] = std::ranges::minmax(megahertz);
    text += fmt::format(", with the SM clock at {:.0f} to {:.0f} MHz", least, most);
  }
  if (!text.empty()) text += ".\n";
  if (!answer.sanitizer.empty()) text += fmt::format("Sanitizer: {}.\n", answer.sanitizer);
  if (answer.sharing == Sharing::shared) text += shared_gpu_notice;
  if (answer.confinement == "none") text += "The candidate was not confined.\n";
  if (answer.less_trusted) {
    text +=
        "Less trusted: in a command task, the candidate's own code runs beside the timer. Read "
        "the patch.\n";
  }
  return text;
}

WeakestShape weakest_shape(const Answer& answer, const Answer& seed, const std::string& title) {
  WeakestShape weakest{answer.times.at(weakest_of(answer.times)).shape, {}};
  const auto take = [&](const Answer& from, bool of_reference, const std::string& name) {
    for (const ShapeTrace& each : from.traces) {
      if (each.shape == weakest.shape && each.of_reference == of_reference) {
        weakest.traces.push_back({name, &each.trace});
      }
    }
  };
  take(answer, false, title);
  take(seed, true, seed.reference);
  return weakest;
}

std::string name_of_incumbent(int iteration) {
  if (iteration < 0) return "the other kernel";
  return iteration == 0 ? "the seed" : fmt::format("iteration {}", iteration);
}

std::string write_report(const Answer& answer, const Answer& seed, const TracerChoice& tracer) {
  if (answer.verdict != Verdict::correct) {
    return fmt::format("{}: {}\n", name_of(answer.verdict), answer.reason);
  }
  std::string text = fmt::format("correct ({}), {:.3f}x the speed of {}", describe_error(answer),
                                 speedup_vs_reference(answer.times, 0), answer.reference);
  const std::vector<DistributionSpeed> others = speeds_on_other_distributions(answer);
  text += describe_worst(others) + "\n\n";
  text += fmt::format("  {:<32} {:>10} {:>13} {:>9}\n", "shape", "ours, us", "reference, us",
                      "speed-up");
  for (const ShapeTimes& times : answer.times) {
    text += fmt::format("  {:<32} {:>10} {:>13} {:>8.3f}x\n", times.shape,
                        microseconds_text(median(times.candidates.at(0))),
                        microseconds_text(median(times.reference)), speedup(times));
  }
  if (const std::string choices = describe_reference_choices(answer); !choices.empty()) {
    text += '\n' + choices;
  }
  if (const auto gain = against_incumbent(answer)) {
    text += fmt::format("\nTimed beside {}, it is {}: {}.\n",
                        name_of_incumbent(answer.incumbent.value_or(0)), describe(*gain),
                        name_of(compare_with_incumbent(answer, *gain)));
  }
  if (!others.empty()) {
    text +=
        '\n' + describe(others, answer.reference, name_of_incumbent(answer.incumbent.value_or(0)));
  }
  const std::string& weakest = answer.times.at(weakest_of(answer.times)).shape;
  const std::string insight = describe_insight(answer, seed, weakest, tracer);
  if (!insight.empty()) {
    text += fmt::format("\nOn the weakest shape, {}:\n{}", weakest, insight);
  }
  for (const std::string& problem : answer.tracing_problems) {
    text += fmt::format("note: {}\n", problem);
  }
  return text;
}

std::map<std::string, double> mean_stall_shares(const Answer& answer) {
  const auto count = std::ranges::count(answer.traces, false, &ShapeTrace::of_reference);
  std::map<std::string, double> shares;
  for (const ShapeTrace& each : answer.traces) {
    if (each.of_reference) continue;
    for (const auto& [cause, share] : tracer::stall_shares(each.trace)) {
      shares[cause] += share / static_cast<double>(count);
    }
  }
  return shares;
}

}  // namespace tuner::harness
