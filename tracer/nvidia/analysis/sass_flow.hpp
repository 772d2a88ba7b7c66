// The control flow of NVIDIA's code.
#pragma once

#include "tracer/model/control_flow.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// A call is one opaque step, so the functions that share the kernel's section are not reachable.
/// Throws InputError if a branch leaves the code.
ControlFlow flow_of(const Code& code);

/// Like `flow_of`, but each of `calls` leads into its callee, whose returns lead to the
/// instruction after every such call of it. The calls must come from `calls_to_enter`.
ControlFlow flow_entering(const Code& code, const std::vector<std::size_t>& calls);

inline bool enters_callee(const Code& code, const ControlFlow& flow, std::size_t at) {
  return code[at].operation == Operation::call && !flow.falls_through(at) &&
         !flow.successors(at).empty();
}

/// The sorted instructions that can run from `entry` until its function returns, without callees.
std::vector<std::size_t> function_body(const Code& code, std::size_t entry);

/// For each instruction, whether some path from it reaches an instruction with this operation.
std::vector<bool> leads_to(const Code& code, const ControlFlow& flow, Operation operation);

}  // namespace tuner::tracer::nvidia
