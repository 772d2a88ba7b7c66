#pragma once

#include <cstdint>

#include "tracer/model/phase.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// One warp's share of an MMA instruction.
struct MmaCost {
  std::uint64_t flops = 0;
  /// Time on the scheduler's tensor core at the peak rate, or 0 if that rate is unknown.
  double cycles = 0;
};

/// The cost is zero for a non-MMA instruction, and for `tcgen05.mma`, whose shape is in a register.
MmaCost mma_cost(const Instruction& instruction);

/// The cost of `code[at]`, or of the MMAs in the subroutine that it calls. From sm_90, ptxas
/// emulates 4-bit `mma.sync` with such a subroutine, and from sm_100 the 1-bit one too.
MmaCost mma_cost_with_callee(const Code& code, std::size_t at);

MmaKind mma_kind(const Instruction& instruction);

/// The flops of a whole `tcgen05.mma`, or 0 if its instruction descriptor holds no valid shape.
std::uint64_t tensor_memory_flops(const Instruction& mma, std::uint32_t descriptor);

}  // namespace tuner::tracer::nvidia
