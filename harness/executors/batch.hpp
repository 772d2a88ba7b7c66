// The remote side of the executors `spool`, `ssh` and `slurm`.
#pragma once

#include <functional>

#include "harness/config/executor_file.hpp"
#include "harness/job/transport.hpp"

namespace tuner::harness {

/// Runs each request that has no answer in `answered` yet, and adds its answer there. `on_progress`
/// gets a line after each job. Throws Unavailable if there is no GPU.
void answer_requests(const std::vector<JobRequest>& requests, const ExecutorSettings& settings,
                     AnswerSet& answered,
                     const std::function<void(const std::string&)>& on_progress);

}  // namespace tuner::harness
