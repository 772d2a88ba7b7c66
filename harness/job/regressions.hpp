// A candidate may not be slower than the seed on a distribution, or on a shape that the task
// protects, whatever it gains elsewhere.
#pragma once

#include "harness/job/job.hpp"

namespace tuner::harness {

/// Use this if the job did not time the seed. It compares their speed-ups over the reference.
void refuse_regression(Answer& answer, const Answer& seed);

/// Use this if the job timed both. It refuses only a statistically significant regression.
void refuse_regression(Answer& answer, std::size_t candidate, std::size_t seed);

}  // namespace tuner::harness
