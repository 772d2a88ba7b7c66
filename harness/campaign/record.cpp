#include "harness/campaign/record.hpp"

#include <algorithm>

#include "harness/jobs/statistics.hpp"

namespace tuner::harness {

std::optional<double> Iteration::score() const {
  if (answer.verdict != Verdict::correct) return std::nullopt;
  return speedup_vs_reference(answer.times, 0);
}

const Iteration& CampaignRecord::leader() const {
  return *std::ranges::max_element(iterations, {}, &Iteration::score);
}

}  // namespace tuner::harness
