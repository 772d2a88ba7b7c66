#pragma once

#include "tracer/model/instruction_counts.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// A call to a function of the fp64 library counts as `fp64`.
InstructionKind kind_of(const Instruction& instruction);

/// Whether it calls into the section, but none of the compiler's own subroutines.
bool calls_user_function(const Instruction& instruction);

/// The bytes that one lane's address stands for; 0 if the instruction accesses no memory by lanes.
std::uint32_t lane_bytes_of(const Instruction& instruction);

/// The lanes whose addresses count: `ldmatrix` and `stmatrix` use 8 for each matrix.
std::uint32_t addressing_lanes(const Instruction& instruction);

}  // namespace tuner::tracer::nvidia
