// The tracers `counters` and `command`: other people's profilers, whose reports are only text.
#pragma once

#include "harness/sandbox/job_sandbox.hpp"

namespace tuner::harness {

/// Adds the reports that the job asks for: the entrant's on its weakest shape, and the reference's
/// on each. What goes wrong becomes one of the answer's tracing problems.
void profile(const JobSandbox& sandbox, Answer& answer);

}  // namespace tuner::harness
