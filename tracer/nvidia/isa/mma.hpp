#pragma once

#include <cstdint>

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// One warp's part of a matrix product.
struct MmaCost {
  std::uint64_t flops = 0;
  /// On its scheduler's tensor core, at the peak rate. 0 where that rate is not known.
  double cycles = 0;
};

/// Nothing for any other instruction, and for `tcgen05.mma`, whose shape is in a register.
MmaCost mma_cost(const Instruction& instruction);

}  // namespace tuner::tracer::nvidia
