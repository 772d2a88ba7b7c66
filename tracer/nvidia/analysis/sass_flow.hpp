// The control flow of NVIDIA's code.
#pragma once

#include "tracer/model/control_flow.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// Throws InputError if a branch leaves the code.
ControlFlow flow_of(const Code& code);

/// For each instruction, whether some path from it reaches an instruction with this operation.
std::vector<bool> leads_to(const Code& code, const ControlFlow& flow, Operation operation);

}  // namespace tuner::tracer::nvidia
