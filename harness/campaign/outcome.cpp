#include "harness/campaign/outcome.hpp"

namespace tuner::harness {
namespace {

/// One entrant of one answer.
struct Measured {
  const std::vector<ShapeTimes>* times;
  std::size_t entrant;
};

void take_figures(Outcome& outcome, Measured seed, Measured best) {
  outcome.seed_speedup_vs_reference = speedup_vs_reference(*seed.times, seed.entrant);
  outcome.speedup_vs_reference = speedup_vs_reference(*best.times, best.entrant);
  outcome.speedup_vs_seed = outcome.speedup_vs_reference / outcome.seed_speedup_vs_reference;
  for (std::size_t index = 0; index < best.times->size(); ++index) {
    const ShapeTimes& times = best.times->at(index);
    const Samples& ours = times.entrants.at(best.entrant);
    outcome.shapes.push_back(
        {.shape = times.shape,
         .operations = times.operations,
         .reference_algorithm = times.reference_algorithm,
         .seed_microseconds = median(seed.times->at(index).entrants.at(seed.entrant)),
         .best_microseconds = median(ours),
         .reference_microseconds = median(times.reference),
         .speedup_vs_reference = median_ratio(times.reference, ours)});
  }
}

}  // namespace

std::optional<Outcome> find_outcome(const CampaignRecord& record) {
  if (record.history.empty() || !record.seed.score()) return std::nullopt;
  const Iteration& seed = record.seed;
  const auto& second = record.confirmation;
  Outcome outcome;
  if (second && second->verdict == Verdict::correct) {
    const Interval gain = speedup_over(second->times, 1, 0);
    outcome.leader_gain = gain;
    outcome.confirmed = gain.comparison() == Comparison::better;
    outcome.best = outcome.confirmed ? &record.leader : &seed;
    take_figures(outcome, {&second->times, 0}, {&second->times, outcome.confirmed ? 1U : 0U});
    if (outcome.confirmed) outcome.speedup_vs_seed = gain.estimate;
    return outcome;
  }
  outcome.best = refutes_leader(second) ? &seed : &record.leader;
  take_figures(outcome, {&seed.answer.times, 0}, {&outcome.best->answer.times, 0});
  return outcome;
}

}  // namespace tuner::harness
