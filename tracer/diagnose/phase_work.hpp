#pragma once

#include "tracer/causes/workload.hpp"
#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// A phase is named after any load or store in it, and may span hundreds of lines. If a finding
/// blames one's work, this names the line that costs most there. Work that is mostly arithmetic
/// gets the cause `math`.
void look_into_phase(const Workload& work, const Explanation& explanation, Finding& finding);

}  // namespace tuner::tracer
