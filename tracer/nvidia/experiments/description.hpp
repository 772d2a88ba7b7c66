// What can be said of each instruction without running it.
#pragma once

#include "tracer/metrics/instruction_counts.hpp"
#include "tracer/model/control_flow.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// Returns a row for each instruction, with no counts and no source line. A basic block also ends
/// where lanes reconverge, since more of them run what follows.
std::vector<InstructionCounts> describe_instructions(const Code& code, const ControlFlow& flow);

}  // namespace tuner::tracer::nvidia
