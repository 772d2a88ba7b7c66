#pragma once

#include "harness/jobs/workplace.hpp"

namespace tuner::harness {

/// Runs the job's challenger under compute-sanitizer. An answer that it faults becomes `unsafe`;
/// any other is told what was checked, or why nothing was.
void sanitize(const Workplace& workplace, Answer& answer);

}  // namespace tuner::harness
