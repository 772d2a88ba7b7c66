// The control flow of NVIDIA's code.
#pragma once

#include "tracer/analysis/control_flow.hpp"
#include "tracer/isa/nvidia/instruction.hpp"

namespace tuner::tracer {

/// Throws InputError if a branch leaves the code.
ControlFlow flow_of(const Code& code);

/// For each instruction, whether some path from it meets the operation.
std::vector<bool> leads_to(const Code& code, const ControlFlow& flow, Operation operation);

}  // namespace tuner::tracer
