// Divides a suite's budget among its tasks, one round at a time.
#pragma once

#include "harness/suite/task_result.hpp"

namespace tuner::harness {

/// Returns which shared limit is used up, if one is.
std::optional<std::string> find_used_limit(const SuiteFile& suite,
                                           const std::vector<TaskResult>& results);

/// Returns each task's new iterations. With weights, they go to where the most time can still be
/// saved, and less to a task that has stopped gaining. At most `most_tasks` get any.
std::vector<int> allocate_iterations(const SuiteFile& suite, const std::vector<TaskResult>& results,
                                     std::size_t most_tasks);

/// Takes back iterations that were given under a higher limit, and are not yet used.
void fit_round_to_limit(SuiteFile& suite, const std::vector<TaskResult>& results);

/// Returns one campaign's budget for the round: what it has spent, and its part of what is left.
Budget budget_for_round(const SuiteFile& suite, const std::vector<TaskResult>& results,
                        std::size_t task);

}  // namespace tuner::harness
