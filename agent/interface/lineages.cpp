#include "agent/interface/lineages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "platform/enum_names.hpp"

namespace tuner::agent {
namespace {

/// When lineages are ranked, each iteration without a gain lowers the score by this fraction.
constexpr double stall_penalty = 0.004;

const Trial& at(const History& history, int number) {
  return history.at(static_cast<std::size_t>(number));
}

void extend(Lineage& lineage, const History& history, const Trial& trial) {
  if (!lineage.id) lineage = {trial.lineage, at(history, trial.parent).score ? trial.parent : 0, 0};
  const double before = at(history, lineage.head).score.value_or(0);
  if (trial.score > before) lineage.head = trial.number;
  lineage.iterations_without_gain =
      trial.score > before * least_gain ? 0 : lineage.iterations_without_gain + 1;
}

}  // namespace

const Trial& best_of(const History& history) {
  return *std::ranges::max_element(history, {}, &Trial::score);
}

std::optional<double> gain_percent(const History& history, const Trial& trial) {
  const std::optional<double> before = at(history, trial.parent).score;
  if (!trial.score || !before) return std::nullopt;
  return 100 * (*trial.score / *before - 1);
}

Lineage find_lineage(const History& history, int id) {
  Lineage lineage;
  for (auto trial = history.begin() + id; trial != history.end(); ++trial) {
    if (trial->lineage == id) extend(lineage, history, *trial);
  }
  return lineage;
}

Lineage choose_lineage(const History& history, std::optional<int> stalled, int kept) {
  std::map<int, Lineage> by_id;
  for (const Trial& trial : history) {
    if (trial.number != 0) extend(by_id[trial.lineage], history, trial);
  }
  std::vector<Lineage> lineages;
  std::set<std::string> heads;
  for (const auto& [id, lineage] : by_id) {
    lineages.push_back(lineage);
    heads.insert(at(history, lineage.head).source_sha256);
  }
  if (std::ssize(lineages) < kept) {
    const Trial* fork = &history.front();
    for (const Trial& trial : history) {
      if (!heads.contains(trial.source_sha256) && trial.score > fork->score) fork = &trial;
    }
    return {std::nullopt, fork->number, 0};
  }
  const auto score = [&](const Lineage& each) { return at(history, each.head).score.value_or(0); };
  std::ranges::stable_sort(lineages, std::greater(), score);
  lineages.resize(static_cast<std::size_t>(kept));
  return std::ranges::max(lineages, {}, [&](const Lineage& each) {
    return std::pair(each.id != stalled,
                     score(each) * (1 - stall_penalty * each.iterations_without_gain));
  });
}

std::string describe(const History& history, const Trial& trial) {
  std::string outcome = trial.score ? fmt::format("{:.3f}x", *trial.score) : name_of(trial.verdict);
  if (const auto gain = gain_percent(history, trial)) outcome += fmt::format(", {:+.1f}%", *gain);
  if (trial.predicted_gain_percent) {
    outcome += fmt::format(" (predicted {:+.1f}%)", *trial.predicted_gain_percent);
  }
  return fmt::format("{}, from {}: {}: {}{}", trial.number, trial.parent, outcome, trial.hypothesis,
                     trial.complaint.empty() ? "" : " [" + trial.complaint + "]");
}

std::vector<const Trial*> ancestry(const History& history, int number) {
  std::vector<const Trial*> line;
  for (; number != 0; number = line.back()->parent) line.push_back(&at(history, number));
  std::ranges::reverse(line);
  return line;
}

std::vector<const Trial*> dead_ends(const History& history, std::size_t most) {
  const std::vector<const Trial*> winners = ancestry(history, best_of(history).number);
  const std::set<const Trial*> led_on(winners.begin(), winners.end());
  std::vector<const Trial*> ends;
  for (auto trial = history.rbegin(); trial->number != 0 && ends.size() < most; ++trial) {
    if (!led_on.contains(&*trial) &&
        gain_percent(history, *trial).value_or(0) < 100 * (least_gain - 1)) {
      ends.push_back(&*trial);
    }
  }
  std::ranges::reverse(ends);
  return ends;
}

}  // namespace tuner::agent
