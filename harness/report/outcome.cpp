#include "harness/report/outcome.hpp"

namespace tuner::harness {
namespace {

/// Selects one candidate's times in an answer.
struct Measured {
  const std::vector<ShapeTimes>* times;
  std::size_t candidate;
};

void take_figures(Outcome& outcome, Measured seed, Measured best) {
  outcome.seed_speedup_vs_reference = speedup_vs_reference(*seed.times, seed.candidate);
  outcome.speedup_vs_reference = speedup_vs_reference(*best.times, best.candidate);
  outcome.speedup_vs_seed = outcome.speedup_vs_reference / outcome.seed_speedup_vs_reference;
  for (std::size_t index = 0; index < best.times->size(); ++index) {
    const ShapeTimes& times = best.times->at(index);
    const Samples& ours = times.candidates.at(best.candidate);
    outcome.shapes.push_back(
        {.shape = times.shape,
         .operations = times.operations,
         .reference_algorithm = times.reference_algorithm,
         .seed_microseconds = median(seed.times->at(index).candidates.at(seed.candidate)),
         .best_microseconds = median(ours),
         .reference_microseconds = median(times.reference),
         .speedup_vs_reference = median_ratio(times.reference, ours)});
  }
}

std::optional<std::string> why_unconfirmed(const CampaignRecord& record) {
  if (record.leader.number == 0) {
    if (record.refuted.empty()) return std::nullopt;
    return "each candidate that led failed its second check";
  }
  const auto& second = record.confirmation;
  if (!second || second->verdict == Verdict::not_recorded) return "it was measured only once";
  if (second->verdict != Verdict::correct) {
    return (refutes_leader(second) ? "it failed its second check: "
                                   : "the seed failed its second check: ") +
           headline(second->reason);
  }
  if (second->sharing != Sharing::shared &&
      speedup_over(second->times, leader_index, seed_index).comparison() != Comparison::better) {
    return "a second measurement did not find it faster than the seed";
  }
  return find_missing_check(*second);
}

}  // namespace

std::optional<Outcome> find_outcome(const CampaignRecord& record) {
  if (record.history.empty() || !record.seed.score()) return std::nullopt;
  const Iteration& seed = record.seed;
  const auto& second = record.confirmation;
  Outcome outcome;
  outcome.unconfirmed = why_unconfirmed(record);
  if (second && second->verdict == Verdict::correct && second->sharing != Sharing::shared) {
    const Interval gain = speedup_over(second->times, leader_index, seed_index);
    const bool is_faster = gain.comparison() == Comparison::better;
    outcome.leader_gain = gain;
    outcome.confirmed = !outcome.unconfirmed;
    outcome.best = is_faster ? &record.leader : &seed;
    take_figures(outcome, {&second->times, 0},
                 {&second->times, is_faster ? leader_index : seed_index});
    outcome.other_distributions =
        speeds_on_other_distributions(*second, is_faster ? leader_index : seed_index, seed_index);
    if (is_faster) outcome.speedup_vs_seed = gain.estimate;
    return outcome;
  }
  outcome.best = refutes_leader(second) ? &seed : &record.leader;
  take_figures(outcome, {&seed.answer.times, 0}, {&outcome.best->answer.times, 0});
  outcome.other_distributions = speeds_on_other_distributions(outcome.best->answer, 0, {});
  return outcome;
}

}  // namespace tuner::harness
