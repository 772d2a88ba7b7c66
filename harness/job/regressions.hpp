// A candidate may not be slower than the seed on a distribution, or on a shape that the task
// protects, whatever it gains elsewhere.
#pragma once

#include "harness/job/job.hpp"

namespace tuner::harness {

/// For a job without the seed, which is known by its ratios to the reference.
void refuse_regression(Answer& answer, const Answer& seed);

/// For a job with both. Only what the samples prove counts.
void refuse_regression(Answer& answer, std::size_t candidate, std::size_t seed);

}  // namespace tuner::harness
