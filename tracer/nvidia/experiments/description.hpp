// What can be said of each instruction without running it.
#pragma once

#include "tracer/model/control_flow.hpp"
#include "tracer/model/instruction_counts.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// Enters the user's called functions, where that is safe. The compiler's own subroutines, such as
/// the slow path of a division, stay one step.
ControlFlow counted_flow(const Code& code);

/// Returns a row for each instruction, with no counts and no source line. A basic block also ends
/// where lanes reconverge, since more of them run what follows.
std::vector<InstructionCounts> describe_instructions(const Code& code, const ControlFlow& flow);

}  // namespace tuner::tracer::nvidia
