// What the history says: what is best, what has stalled, and what was tried in vain.
#pragma once

#include "agent/interface/environment.hpp"

namespace tuner::agent {

/// A smaller gain is within the noise of screening.
constexpr double least_gain = 1.002;

/// A line of work that goes on from its own best, though another may be ahead.
struct Lineage {
  std::optional<int> id;  ///< Nothing until its first iteration.
  int head = 0;           ///< Its best iteration, or the one that it forked from.
  int iterations_without_gain = 0;
};

/// The highest score; the earliest of equals.
const Trial& best_of(const History& history);

/// Over the trial's parent. Nothing if either failed.
std::optional<double> gain_percent(const History& history, const Trial& trial);

Lineage find_lineage(const History& history, int id);

/// Where to go on once `stalled` has. While there are fewer than `kept` lineages, a new one forks
/// from the best source that heads none. After that, the best `kept` take turns.
Lineage choose_lineage(const History& history, std::optional<int> stalled, int kept);

/// "7, from 3: -1.2% (predicted +5%): deeper ring".
std::string describe(const History& history, const Trial& trial);

/// The iterations that led from the seed to this one.
std::vector<const Trial*> ancestry(const History& history, int number);

/// The latest that failed or gained nothing, oldest first.
std::vector<const Trial*> dead_ends(const History& history, std::size_t most);

}  // namespace tuner::agent
