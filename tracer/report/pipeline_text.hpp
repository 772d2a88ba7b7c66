// The sections of a report that are about roles and phases.
#pragma once

#include <string>

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// Describes the main loop's time and critical path, and how busy the tensor cores are.
std::string describe_pace(const Explanation& explanation);

/// Lists the `most_rows` most important phases, grouped by role and stage.
std::string describe_phases(const Explanation& explanation, std::size_t most_rows);

std::string describe_waits(const Explanation& explanation, std::size_t most_rows);

/// Returns "blocks in 12% of passes, until ...", or "" if the phase is not a barrier wait.
std::string describe_wait(const Explanation& explanation, const PhaseAccount& account);

}  // namespace tuner::tracer
