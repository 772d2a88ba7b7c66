#pragma once

#include "tracer/model/control_flow.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// For each instruction, whether an address, a loop's exit or a synchronisation depends on it. For
/// other branches and for guards, only the integer arithmetic counts: a bounds check must stay
/// right, while a test of a loaded value only changes the path, which is checked by running.
std::vector<bool> find_steering(const Code& decoded, const ControlFlow& flow);

/// For each instruction, whether it is a branch that decides if a loop goes on.
std::vector<bool> find_loop_exits(const ControlFlow& flow);

}  // namespace tuner::tracer::nvidia
