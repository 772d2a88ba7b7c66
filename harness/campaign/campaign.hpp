#pragma once

#include <functional>
#include <optional>
#include <string>

#include "harness/campaign/examiner.hpp"
#include "harness/campaign/store.hpp"

namespace tuner::harness {

struct CampaignSettings {
  int iterations = 0;
  bool trace = true;
  std::function<void(const Iteration&)> on_iteration = [](const Iteration&) {};
  std::function<void()> on_confirming = [] {};
};

/// Judges the seed, lets the agent work, and measures the leader against the seed once more. All
/// goes into the store as it happens.
///
/// If the agent's model or the GPU goes away, it still confirms what it can, and returns the
/// reason.
std::optional<std::string> run_campaign(const TaskFile& task, const Examiner& examiner,
                                        agent::Agent& agent, Store& store,
                                        const CampaignSettings& settings);

}  // namespace tuner::harness
