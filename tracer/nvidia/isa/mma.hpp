#pragma once

#include <cstdint>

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

}  // namespace tuner::tracer::nvidia
