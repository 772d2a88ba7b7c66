#pragma once

#include "harness/jobs/workplace.hpp"

namespace tuner::harness {

/// Also for a campaign's new source that may take the lead. Found only at the campaign's end, a
/// race would cost all the work that was built on it.
bool wants_sanitizer(const Job& job, const Answer& answer);

/// Runs the job's challenger under compute-sanitizer. An answer that it faults becomes `unsafe`;
/// any other is told what was checked, or why nothing was.
void sanitize(const Workplace& workplace, Answer& answer);

}  // namespace tuner::harness
