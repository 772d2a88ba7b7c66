// Tests the task itself and derives its error bounds, before any candidate runs.
#pragma once

#include "harness/judge/job_context.hpp"

namespace tuner::harness {

/// Returns the largest error allowed in an element, for each distribution. A campaign's first job
/// computes the bounds and saves them in a memo. Throws InputError if the task fails its own test:
/// its reference must pass, and kernels that do no work must fail.
std::vector<double> find_error_bounds(JobContext& context);

}  // namespace tuner::harness
