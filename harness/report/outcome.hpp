// Derives the result that a campaign's measurements support.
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
  /// The leader, or the seed if a second measurement refuted the leader or found it no faster.
  const Iteration* best = nullptr;
  bool confirmed = false;
  /// Why the leader is not confirmed, even when `best` is the seed. Unset if the leader is
  /// confirmed, or if no candidate ever led.
  std::optional<std::string> unconfirmed;
  std::optional<Interval> leader_gain;  ///< From the second measurement.
  double speedup_vs_seed = 1;
  double speedup_vs_reference = 0;
  double seed_speedup_vs_reference = 0;
  std::vector<ShapeOutcome> shapes;
  std::vector<DistributionSpeed> other_distributions;
};

/// Uses the second measurement's figures if there is one. Returns nullopt if the seed has no time.
std::optional<Outcome> find_outcome(const CampaignRecord& record);

}  // namespace tuner::harness
