// What a campaign may claim.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/job/statistics.hpp"
#include "harness/report/feedback.hpp"
#include "harness/store/record.hpp"

namespace tuner::harness {

struct ShapeOutcome {
  std::string shape;
  double operations = 0;
  std::string reference_algorithm;
  double seed_microseconds = 0;
  double best_microseconds = 0;
  double reference_microseconds = 0;
  double speedup_vs_reference = 0;
};

struct Outcome {
  /// The leader, unless a second measurement failed to confirm it; then the seed.
  const Iteration* best = nullptr;
  bool confirmed = false;
  /// Why the leader is not confirmed, also where the seed stands. Nothing if it is, or if no
  /// candidate ever led.
  std::optional<std::string> unconfirmed;
  std::optional<Interval> leader_gain;  ///< From the second measurement.
  double speedup_vs_seed = 1;
  double speedup_vs_reference = 0;
  double seed_speedup_vs_reference = 0;
  std::vector<ShapeOutcome> shapes;
  std::vector<DistributionSpeed> other_distributions;
};

/// Figures come from the second measurement where there is one. Nothing if the seed has no time.
std::optional<Outcome> find_outcome(const CampaignRecord& record);

}  // namespace tuner::harness
