// Queries on the history: the best iteration, stalled lineages and dead ends.
#pragma once

#include "agent/interface/environment.hpp"

namespace tuner::agent {

/// A smaller gain is within the noise of screening.
constexpr double least_gain = 1.002;

/// A chain of iterations that builds on its own best, even if another lineage scores higher.
struct Lineage {
  std::optional<int> id;  ///< Unset until the lineage's first iteration.
  int head = 0;           ///< Its best iteration, or the one that it forked from.
  int iterations_without_gain = 0;
};

/// Returns the trial with the highest score. The earliest wins a tie.
const Trial& best_of(const History& history);

/// Returns the trial's gain over its parent, or nullopt if either failed.
std::optional<double> gain_percent(const History& history, const Trial& trial);

Lineage find_lineage(const History& history, int id);

/// Picks the lineage to work on after `stalled` has stopped gaining. While there are fewer than
/// `kept` lineages, a new one forks from the best source that is not already a lineage's head.
/// After that, the best `kept` lineages take turns.
Lineage choose_lineage(const History& history, std::optional<int> stalled, int kept);

/// Formats a trial like "7, from 3: 1.050x, -1.2% (predicted +5.0%): deeper ring".
std::string describe(const History& history, const Trial& trial);

/// Returns the iterations that lead from the seed to iteration `number`.
std::vector<const Trial*> ancestry(const History& history, int number);

/// Returns the last `most` trials that failed or gained nothing, oldest first.
std::vector<const Trial*> dead_ends(const History& history, std::size_t most);

}  // namespace tuner::agent
