// A task can forbid a candidate to be slower than the seed on a shape, whatever it gains elsewhere.
#pragma once

#include "harness/jobs/job.hpp"

namespace tuner::harness {

/// For a job without the seed, which is known by its ratios to the reference.
void refuse_regression(Answer& answer, const Answer& seed);

/// For a job with both. Only what the samples prove counts.
void refuse_regression(Answer& answer, std::size_t entrant, std::size_t seed);

}  // namespace tuner::harness
