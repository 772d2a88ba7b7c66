#include "harness/study/conclusion.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tuner::harness {
namespace {

constexpr double false_alarm_rate = 0.05;

Contrast contrast(const ArmResult& first, const ArmResult& second, const StudyFile& design) {
  const RankTest area =
      compare_ranks(first.areas(design.iterations()), second.areas(design.iterations()));
  if (area.first_lower > area.first_higher) return contrast(second, first, design);
  return {&first, &second, area,
          compare_ranks(first.costs_to(design.main_target, Measure::iterations),
                        second.costs_to(design.main_target, Measure::iterations))};
}

/// Returns why the study's runs cannot show how a tracer helps a model, or nullopt if they can.
std::optional<std::string> why_plumbing_only(const StudyResults& results) {
  const StudyFile& design = results.manifest.design;
  if (design.agent.kind == AgentSettings::Kind::search) return "the agent is the knob search";
  if (design.scripted) return "the model is scripted";
  if (const auto header = results.header(); header && header->recording) {
    return "the GPU's answers are replayed";
  }
  const auto repeats_itself = [](const ArmResult& arm) {
    return std::ranges::count(arm.runs, arm.runs.front().path_sha256, &RunResult::path_sha256) ==
           std::ssize(arm.runs);
  };
  if (results.has_ended() && design.repeats > 1 &&
      std::ranges::all_of(results.arms, repeats_itself)) {
    return "each arm's repeats submitted the very same kernels, as a script would";
  }
  return std::nullopt;
}

/// Returns the reasons why no arm may be called better, whatever the figures.
std::vector<std::string> find_obstacles(const StudyResults& results, const Conclusion& conclusion) {
  std::vector<std::string> obstacles;
  if (const auto stand_in = why_plumbing_only(results)) {
    obstacles.push_back(fmt::format(
        "This proves the plumbing only, and nothing about the tracers: {}.", *stand_in));
  }
  if (!conclusion.has_one_reference()) {
    obstacles.emplace_back(
        "The jobs did not all time the same plan of the reference, so their speed-ups cannot be "
        "compared.");
  }
  const auto lacks_a_check = [](const ArmResult& arm) {
    return std::ranges::any_of(arm.runs, &RunResult::has_unchecked_leader);
  };
  if (std::ranges::any_of(results.arms, lacks_a_check)) {
    obstacles.emplace_back(
        "Kernels that would have led were never sanitized, so the arms cannot be compared. For a "
        "study from 0.1, see CHANGELOG.md.");
  }
  if (!results.has_ended()) {
    obstacles.emplace_back("Not all runs have ended, so every figure is provisional.");
  }
  return obstacles;
}

std::vector<std::string> weigh_contrasts(const Conclusion& conclusion, int repeats) {
  if (conclusion.contrasts.empty()) return {"With one arm, there is nothing to compare."};
  std::vector<std::string> sentences;
  for (const Contrast& each : conclusion.contrasts) {
    if (!each.told_apart) continue;
    sentences.push_back(fmt::format("{} beats {} on the area under the curve (p = {:.2g}).",
                                    each.first->arm.name, each.second->arm.name,
                                    each.area.p_value));
  }
  if (sentences.size() == conclusion.contrasts.size()) return sentences;
  sentences.push_back(
      fmt::format("This sample cannot tell {} apart. That does not show that they are alike.",
                  sentences.empty() ? "the arms" : "any other two arms"));
  if (const int needed = fewest_repeats_for(conclusion.needed_p_value); repeats < needed) {
    sentences.push_back(
        fmt::format("No outcome could have: that takes {} repeats or more, and this study has {}.",
                    needed, repeats));
  }
  for (const Contrast& each : conclusion.contrasts) {
    if (each.told_apart || each.area.first_higher < each.area.pairs) continue;
    sentences.push_back(fmt::format(
        "Every run of {} has a larger area than every run of {}; chance alone parts two arms like "
        "that 1 time in {:.0f}.",
        each.first->arm.name, each.second->arm.name, 1 / each.area.p_value));
  }
  return sentences;
}

std::vector<std::string> find_caveats(const StudyResults& results, const Conclusion& conclusion) {
  std::vector<std::string> caveats;
  for (const auto& [shape, plans] : conclusion.reference_plans) {
    if (plans.size() == 1) continue;
    caveats.push_back(fmt::format("On {}, the reference was: {}.", shape, fmt::join(plans, "; ")));
  }
  for (const RunResult* run : results.runs()) {
    if (!run->steps.empty() && !run->steps.front().score) {
      caveats.push_back(fmt::format("The seed failed in {}, whose area is 0.", run->name));
    } else if (run->status.has_ended() &&
               run->spent.iterations < results.manifest.design.iterations()) {
      caveats.push_back(fmt::format("{} ended after {} iterations, and counts with its best: {}.",
                                    run->name, run->spent.iterations, run->status.reason));
    }
    for (const int number : run->refuted) {
      caveats.push_back(
          fmt::format("Iteration {} of {} failed its second check, and counts as a failure.",
                      number, run->name));
    }
    if (run->has_shared_gpu) {
      caveats.push_back(fmt::format("{} was timed beside another process on the GPU.", run->name));
    }
    if (!run->unsanitized.empty()) {
      caveats.push_back(fmt::format(
          "In {}, these iterations have not passed the sanitizer, and score nothing: {}.",
          run->name, fmt::join(run->unsanitized, ", ")));
    }
  }
  if (std::ranges::any_of(results.runs(), &RunResult::has_estimated_tokens)) {
    caveats.emplace_back("Some or all counts of tokens are estimates: no server stated them.");
  }
  return caveats;
}

}  // namespace

bool Conclusion::has_one_reference() const {
  return std::ranges::all_of(reference_plans,
                             [](const auto& shape) { return shape.second.size() == 1; });
}

Conclusion conclude(const StudyResults& results) {
  const StudyFile& design = results.manifest.design;
  Conclusion conclusion;
  conclusion.plumbing_only = why_plumbing_only(results).has_value();
  for (const RunResult* run : results.runs()) {
    for (const auto& [shape, plans] : run->reference_plans) {
      conclusion.reference_plans[shape].insert(plans.begin(), plans.end());
    }
  }
  for (auto first = results.arms.begin(); first != results.arms.end(); ++first) {
    for (auto second = std::next(first); second != results.arms.end(); ++second) {
      conclusion.contrasts.push_back(contrast(*first, *second, design));
    }
  }
  conclusion.needed_p_value =
      false_alarm_rate / std::max(static_cast<double>(conclusion.contrasts.size()), 1.0);
  conclusion.caveats = find_caveats(results, conclusion);
  conclusion.verdict = find_obstacles(results, conclusion);
  if (!conclusion.verdict.empty()) {
    conclusion.verdict.emplace_back("So this sample cannot tell the arms apart.");
    return conclusion;
  }
  for (Contrast& each : conclusion.contrasts) {
    each.told_apart = each.area.p_value <= conclusion.needed_p_value;
  }
  conclusion.verdict = weigh_contrasts(conclusion, design.repeats);
  return conclusion;
}

}  // namespace tuner::harness
