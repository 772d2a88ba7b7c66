// The far end of the executors `spool`, `ssh` and `slurm`.
#pragma once

#include <functional>

#include "harness/config/executor_file.hpp"
#include "harness/job/transport.hpp"

namespace tuner::harness {

/// Answers, into `answered`, those of the orders that it does not answer yet. `on_progress` gets a
/// line after each. Throws Unavailable if there is no GPU.
void answer_requests(const std::vector<JobRequest>& requests, const ExecutorSettings& settings,
                     AnswerSet& answered,
                     const std::function<void(const std::string&)>& on_progress);

}  // namespace tuner::harness
