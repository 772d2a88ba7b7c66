#include "harness/series/series_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/report/summary.hpp"
#include "harness/series/pilot.hpp"
#include "harness/series/steps_report.hpp"
#include "harness/study/conclusion.hpp"
#include "harness/study/study_document.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Sentences = std::vector<std::string>;

std::string describe_series(const SeriesResults& results) {
  const SeriesManifest& manifest = results.manifest;
  const StudyResults& first = results.studies.front();
  const StudyFile& design = first.manifest.design;
  std::string text = fmt::format(
      "The study {}: {}, tuned by {}; for each, {} x {} of {}\n", manifest.design.name,
      describe_count(results.studies.size(), "starting point"), first.agent(), design.arms.size(),
      describe_count(design.repeats, "run"), describe_count(design.iterations(), "iteration"));
  std::set<std::string> gpus;
  for (const StudyResults& study : results.studies) {
    if (const auto header = study.header()) gpus.insert(describe(header->gpu));
  }
  if (gpus.empty()) return text;
  return text + fmt::format("Times recorded on {}; started {}\n", fmt::join(gpus, " and "),
                            manifest.started);
}

/// Returns the reasons why no arm may be called better, whatever the figures.
Sentences find_series_obstacles(const SeriesResults& results) {
  if (results.has_ended() &&
      std::ranges::none_of(results.studies, &StudyResults::has_correct_seed)) {
    return {"Every seed failed, so nothing was compared."};
  }
  Sentences obstacles;
  const auto is_plumbing = [](const StudyResults& study) { return conclude(study).plumbing_only; };
  if (std::ranges::all_of(results.studies, is_plumbing)) {
    obstacles.emplace_back("This proves the plumbing only, and nothing about the tracers.");
  }
  for (const StudyResults& study : results.studies) {
    if (results.manifest.design.kind == SeriesFile::Kind::whole_runs && has_run_cut_short(study)) {
      obstacles.push_back(
          fmt::format("On {}, a limit other than the iterations ended a run before it arrived.",
                      study.manifest.design.name));
    }
    if (conclude(study).has_one_reference()) continue;
    obstacles.push_back(
        fmt::format("The jobs of {} did not all time the same plan of the reference.",
                    study.manifest.design.name));
  }
  if (!results.has_ended()) {
    obstacles.emplace_back("Not all runs have ended, so every figure is provisional.");
  }
  return obstacles;
}

Sentences report_whole_runs(const SeriesResults& results, SeriesReport& report) {
  const std::vector<CostRatio> ratios = find_cost_ratios(results.studies);
  report.document["ratios"] = ratios;
  if (!ratios.empty()) {
    report.sections.push_back({"Ratios of the cost to the main targets", describe(ratios)});
  }
  std::string left_out;
  for (const StudyResults& study : results.studies) {
    const auto reason = study.has_ended() ? find_exclusion(study) : std::nullopt;
    if (!reason) continue;
    report.document["left_out"][study.manifest.design.name] = *reason;
    left_out += fmt::format("  {}: {}\n", study.manifest.design.name, *reason);
  }
  if (!left_out.empty()) report.sections.push_back({"Left out of the ratios", left_out});
  Sentences verdict;
  for (const CostRatio& each : ratios) {
    if (each.measure != Measure::iterations) continue;
    std::string label = each.first + " / " + each.second;
    if (each.first_censored + each.second_censored > 0) {
      label +=
          fmt::format(" ({} and {} runs never arrived)", each.first_censored, each.second_censored);
    }
    report.plotted.push_back({std::move(label), each.ratio});
    const auto [low, estimate, high] = each.ratio;
    if (low <= 1 && high >= 1) continue;
    const bool is_first_slower = low > 1;
    verdict.push_back(fmt::format(
        "On these tasks and within the budget, {} needs {:.2f}x the iterations of {} ({:.2f} to "
        "{:.2f}).",
        is_first_slower ? each.first : each.second, is_first_slower ? estimate : 1 / estimate,
        is_first_slower ? each.second : each.first, is_first_slower ? low : 1 / high,
        is_first_slower ? high : 1 / low));
  }
  return verdict;
}

Sentences report_pilot(const SeriesResults& results, SeriesReport& report) {
  if (!results.has_ended()) return {"The pilot has not ended."};
  const PilotAdvice advice = advise(results);
  Sentences verdict;
  Json& pilot = report.document["pilot"] = {{"effect", results.manifest.design.effect},
                                            {"deviation", advice.deviation},
                                            {"repeats", advice.repeats},
                                            {"settings", advised_settings(advice)}};
  for (const PilotedTask& task : advice.tasks) {
    pilot["tasks"].push_back(
        {{"name", task.part->name},
         {"seed", task.seed},
         {"best", task.best},
         {"targets", task.targets},
         {"rejection", task.rejection.empty() ? Json() : Json(task.rejection)}});
    verdict.push_back(task.rejection.empty()
                          ? fmt::format("Keep {}: it went from {:.3f}x to {:.3f}x.",
                                        task.part->name, task.seed, task.best)
                          : fmt::format("Drop {}: {}.", task.part->name, task.rejection));
  }
  if (!advice.repeats) return verdict;
  if (advice.is_censored) {
    verdict.push_back(
        fmt::format("Each arm needs at least {} repeats. In some arm most runs never arrived, "
                    "which hides a part of any ratio, so raise the budget's iterations too.",
                    *advice.repeats));
  } else {
    verdict.push_back(
        fmt::format("To find a ratio of {} in iterations 8 times in 10, each arm needs {} repeats.",
                    results.manifest.design.effect, *advice.repeats));
  }
  report.sections.push_back({"Settings for the study's file", advised_settings(advice)});
  return verdict;
}

Sentences give_verdict(const SeriesResults& results, SeriesReport& report) {
  const SeriesFile::Kind kind = results.manifest.design.kind;
  if (kind == SeriesFile::Kind::pilot) return report_pilot(results, report);
  Sentences found = kind == SeriesFile::Kind::single_steps ? report_single_steps(results, report)
                                                           : report_whole_runs(results, report);
  if (Sentences obstacles = find_series_obstacles(results); !obstacles.empty()) return obstacles;
  const std::size_t arms = results.studies.front().arms.size();
  if (2 * found.size() < arms * (arms - 1) || found.empty()) {
    found.push_back(
        fmt::format("This sample cannot tell {} apart. That does not show that they are alike.",
                    found.empty() ? "the arms" : "any other two arms"));
  }
  return found;
}

Sentences caveats_of(const StudyResults& study) {
  if (!study.has_ended() || study.has_correct_seed()) return conclude(study).caveats;
  return {headline(study.runs().front()->status.reason)};
}

/// A caveat that holds for every task stands once, at the end.
std::string list_studies(const SeriesResults& results) {
  const std::size_t tasks = results.studies.size();
  std::vector<Sentences> caveats;
  std::map<std::string, std::size_t> tasks_by_caveat;
  for (const StudyResults& study : results.studies) {
    for (const std::string& each : caveats.emplace_back(caveats_of(study))) ++tasks_by_caveat[each];
  }
  std::string text;
  for (std::size_t index = 0; const StudyResults& study : results.studies) {
    const std::vector<const RunResult*> runs = study.runs();
    text += fmt::format("  {:<32} {} of {} runs have ended\n", study.manifest.design.name,
                        std::ranges::count_if(runs, &RunStatus::has_ended, &RunResult::status),
                        runs.size());
    for (const std::string& caveat : caveats[index++]) {
      if (tasks_by_caveat[caveat] < tasks) text += fmt::format("    {}\n", caveat);
    }
  }
  for (const auto& [caveat, count] : tasks_by_caveat) {
    if (count == tasks) text += fmt::format("  For each: {}\n", caveat);
  }
  return text;
}

}  // namespace

std::string SeriesReport::text() const {
  std::string all = origin;
  for (const auto& [title, body] : sections) all += fmt::format("\n== {} ==\n\n{}", title, body);
  return all;
}

Json SeriesReport::page_document() const {
  Json page{{"title", document.at("study")}, {"origin", origin}};
  page["intervals"] = {{"are_ratios", document.contains("ratios")}, {"rows", Json::array()}};
  for (const auto& [label, interval] : plotted) {
    page["intervals"]["rows"].push_back({{"label", label},
                                         {"low", interval.low},
                                         {"estimate", interval.estimate},
                                         {"high", interval.high}});
  }
  for (const auto& [title, body] : sections) {
    page["sections"].push_back({{"title", title}, {"text", body}});
  }
  return page;
}

SeriesReport report_series(const SeriesResults& results) {
  const SeriesManifest& manifest = results.manifest;
  SeriesReport report{describe_series(results), {}, Json::object()};
  report.document.update({{"study", manifest.design.name},
                          {"kind", manifest.design.kind},
                          {"command", manifest.command},
                          {"started", manifest.started},
                          {"ended", results.has_ended()}});
  const Sentences verdict = give_verdict(results, report);
  report.document["verdict"] = verdict;
  report.sections.insert(report.sections.begin(),
                         {"Verdict", fmt::format("{}\n", fmt::join(verdict, "\n"))});
  for (const StudyResults& study : results.studies) {
    report.document["tasks"].push_back(study_document(study));
  }
  report.sections.push_back(
      {"Each has a folder, which `tuner report` explains", list_studies(results)});
  return report;
}

}  // namespace tuner::harness
