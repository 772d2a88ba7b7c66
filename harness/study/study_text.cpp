#include "harness/study/study_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/machine/toolkit.hpp"
#include "harness/report/summary.hpp"
#include "harness/study/conclusion.hpp"
#include "harness/study/cost_ratios.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Row = std::vector<std::string>;

constexpr int most_curve_columns = 10;

std::string table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      widths.at(at) = std::max(widths.at(at), row[at].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      text += fmt::format("  {:<{}}", row[at], at + 1 < row.size() ? widths[at] : 0);
    }
    text += '\n';
  }
  return text;
}

std::string as_lines(const std::vector<std::string>& sentences) {
  return fmt::format("{}\n", fmt::join(sentences, "\n"));
}

std::string speedup(std::optional<double> value) {
  return value ? fmt::format("{:.3f}x", *value) : "-";
}

std::string count(double value) {
  return value == unbounded ? "never" : fmt::format("{}", std::round(10 * value) / 10);
}

std::string ratio(double value) { return value == unbounded ? "?" : fmt::format("{:.4f}", value); }

std::string describe(const Bounds& bounds, std::string (*spell)(double)) {
  return spell(bounds.least) + (bounds.is_exact() ? "" : "+");
}

std::string describe_median(const std::vector<Bounds>& sample, std::string (*spell)(double)) {
  const MedianEstimate estimate = estimate_median(sample);
  std::string median = describe(estimate.median, spell);
  if (sample.size() == 1 || estimate.interval.least == unbounded) return median;
  return fmt::format("{} ({} to {})", median, spell(estimate.interval.least),
                     spell(estimate.interval.most));
}

std::optional<double> best_score(const RunResult& run) {
  if (run.steps.empty()) return std::nullopt;
  return std::ranges::max(run.steps, {}, &RunResult::Step::score).score;
}

std::string list_costs(const StudyResults& results) {
  std::vector<Row> rows{
      {"target", "arm", "arrived", "iterations", "sweep points", "tokens", "GPU seconds"}};
  for (const double target : results.manifest.design.targets) {
    for (const ArmResult& arm : results.arms) {
      Row& row =
          rows.emplace_back(Row{&arm == &results.arms.front() ? speedup(target) : "", arm.arm.name,
                                fmt::format("{} of {}", arm.arrivals(target), arm.runs.size())});
      for (const Measure measure : all_measures) {
        row.push_back(describe_median(arm.costs_to(target, measure), count));
      }
    }
  }
  return table(rows);
}

std::string list_curves(const StudyResults& results) {
  const int iterations = results.manifest.design.iterations();
  const int columns = std::min(iterations, most_curve_columns);
  std::vector<Row> rows{{"arm", "area", "seed"}};
  for (int column = 1; column <= columns; ++column) {
    rows.front().push_back(std::to_string(column * iterations / columns));
  }
  for (const ArmResult& arm : results.arms) {
    Row& row = rows.emplace_back(Row{arm.arm.name, describe_median(arm.areas(iterations), ratio)});
    const std::vector<double> curve = arm.median_curve(iterations);
    for (int column = 0; column <= columns; ++column) {
      const auto at = static_cast<std::size_t>(column * iterations / std::max(columns, 1));
      if (at < curve.size()) row.push_back(fmt::format("{:.3f}", curve[at]));
    }
  }
  return table(rows);
}

std::string list_contrasts(const Conclusion& conclusion, double target) {
  std::vector<Row> rows{{"arm", "against", "larger area", "smaller", "p",
                         "sooner at " + speedup(target), "later", "p"}};
  for (const auto& [first, second, area, iterations, told_apart] : conclusion.contrasts) {
    rows.push_back(
        {first->arm.name, second->arm.name, fmt::format("{} of {}", area.first_higher, area.pairs),
         std::to_string(area.first_lower), fmt::format("{:.2g}", area.p_value),
         fmt::format("{} of {}", iterations.first_lower, iterations.pairs),
         std::to_string(iterations.first_higher), fmt::format("{:.2g}", iterations.p_value)});
  }
  return table(rows) + fmt::format(
                           "\nEach run of one arm meets each of the other. Only the area decides, "
                           "at p <= {:.2g}.\n",
                           conclusion.needed_p_value);
}

std::string list_runs(const StudyResults& results) {
  const StudyFile& design = results.manifest.design;
  std::vector<Row> rows{{"run", "iterations", "best", "remeasured", "area"}};
  for (const double target : design.targets) rows.front().push_back("to " + speedup(target));
  rows.front().emplace_back("state");
  for (const RunResult* run : results.runs()) {
    Row& row = rows.emplace_back(Row{run->name, std::to_string(run->spent.iterations),
                                     speedup(best_score(*run)), speedup(run->remeasured),
                                     describe(run->area(design.iterations()), ratio)});
    for (const double target : design.targets) {
      row.push_back(describe(run->cost_to(target, Measure::iterations), count));
    }
    row.push_back(describe(run->status));
  }
  return table(rows);
}

std::string explain_figures(const StudyResults& results) {
  const int iterations = results.manifest.design.iterations();
  const double confidence = estimate_median(results.arms.front().areas(iterations)).confidence;
  return as_lines(
      {results.manifest.design.repeats == 1
           ? "Each arm has one run, which gives no interval."
           : fmt::format("An arm's figure is the median of its runs. Its interval holds the true "
                         "median at least {}% of the time.",
                         std::floor(100 * confidence + 1e-9)),
       "A run that ended short of a target counts as `never`, and ranks last. A + means `or more`.",
       fmt::format("The area is the mean, over iterations 1 to {}, of the best speed-up so far.",
                   iterations),
       "Scores are first measurements, whose best runs a little high; `remeasured` is a second."});
}

}  // namespace

std::string describe_origin(const StudyResults& results) {
  const StudyManifest& manifest = results.manifest;
  const StudyFile& design = manifest.design;
  std::string text =
      fmt::format("The study {}: {}, tuned by {}; {} x {} of {}\n", design.name, manifest.task,
                  results.agent(), design.arms.size(), describe_count(design.repeats, "run"),
                  describe_count(design.iterations(), "iteration"));
  if (const auto header = results.header()) {
    text += recording_notice(*header) +
            fmt::format("Times recorded on {}; {}; started {}\n", describe(header->gpu),
                        name_compiler(header->toolkit), manifest.started);
  }
  return text;
}

std::vector<StudySection> study_sections(const StudyResults& results) {
  const Conclusion conclusion = conclude(results);
  std::vector<StudySection> sections{{"Verdict", as_lines(conclusion.verdict)}};
  if (!conclusion.caveats.empty()) sections.push_back({"Caveats", as_lines(conclusion.caveats)});
  sections.push_back({"The best speed-up so far, by iteration", list_curves(results)});
  sections.push_back({"Cost to each target", list_costs(results)});
  if (!conclusion.contrasts.empty()) {
    sections.push_back(
        {"Arm against arm", list_contrasts(conclusion, results.manifest.design.main_target)});
  }
  if (const auto ratios = find_cost_ratios({&results, 1}); !ratios.empty()) {
    sections.push_back({"Ratios of the cost to the main target", describe(ratios)});
  }
  sections.push_back({"All runs", list_runs(results)});
  sections.push_back({"How to read it", explain_figures(results)});
  sections.push_back({"To reproduce it", fmt::format("  {}\n", results.manifest.command)});
  return sections;
}

std::string study_text(const StudyResults& results) {
  std::string text = describe_origin(results);
  for (const auto& [title, body] : study_sections(results)) {
    text += fmt::format("\n== {} ==\n\n{}", title, body);
  }
  return text;
}

std::string study_status(const StudyResults& results) {
  std::vector<Row> rows{{"run", "iterations", "best", "state"}};
  for (const RunResult* run : results.runs()) {
    rows.push_back({run->name, std::to_string(run->spent.iterations), speedup(best_score(*run)),
                    describe(run->status)});
  }
  return describe_origin(results) + table(rows);
}

}  // namespace tuner::harness
