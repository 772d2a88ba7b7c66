#include "harness/campaign/record.hpp"

#include <algorithm>

#include "harness/jobs/statistics.hpp"
#include "platform/json.hpp"

namespace tuner::harness {

TUNER_VERSIONED_JSON(Header, "campaign", 1, task, task_fingerprint, task_text, agent, gpu, toolkit,
                     command, started, recording)

std::optional<double> Iteration::score() const {
  if (answer.verdict != Verdict::correct) return std::nullopt;
  return speedup_vs_reference(answer.times, 0);
}

const Iteration& CampaignRecord::leader() const {
  return *std::ranges::max_element(iterations, {}, &Iteration::score);
}

}  // namespace tuner::harness
