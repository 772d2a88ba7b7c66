// What a task shows of itself before any candidate runs.
#pragma once

#include "harness/judge/job_context.hpp"

namespace tuner::harness {

/// The largest error that an element may have, for each distribution. The first job of a campaign
/// finds them, and keeps them in a memo. Throws InputError if the task fails its own test: its
/// reference must be right, and kernels that do no work must be wrong.
std::vector<double> find_error_bounds(JobContext& context);

}  // namespace tuner::harness
