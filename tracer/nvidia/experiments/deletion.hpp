#pragma once

#include "tracer/nvidia/binary/cubin.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// Returns a NOP with the same stall and waits.
Instruction as_nop(const Instruction& instruction);

/// A NOP in an instruction's place would still take its issue slot and its stall. So the others of
/// its basic block close up, and a branch jumps over the rest. No code offset changes.
void delete_instructions(const Cubin& cubin, const Kernel& kernel, const std::vector<bool>& deleted,
                         Code& code);

}  // namespace tuner::tracer::nvidia
