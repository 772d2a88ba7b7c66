// The tracers `counters` and `command`, which run external profilers and yield text reports.
#pragma once

#include "harness/sandbox/job_sandbox.hpp"

namespace tuner::harness {

/// Adds the profiler reports that the job asks for: the candidate's on its weakest shape, and the
/// reference's on every scored shape. Failures are added to the answer's tracing problems.
void profile(const JobSandbox& sandbox, Answer& answer);

}  // namespace tuner::harness
