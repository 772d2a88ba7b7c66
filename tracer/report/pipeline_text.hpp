// The sections of a report that are about roles and phases.
#pragma once

#include <string>

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// Who sets the pace, and how busy the tensor cores are.
std::string describe_pace(const Explanation& explanation);

/// By role and stage. Only the `most_rows` phases that matter most are listed.
std::string describe_phases(const Explanation& explanation, std::size_t most_rows);

std::string describe_waits(const Explanation& explanation, std::size_t most_rows);

/// "blocks in 12% of passes, until ...". Empty if it is no wait at a barrier.
std::string describe_wait(const Explanation& explanation, const PhaseAccount& account);

}  // namespace tuner::tracer
