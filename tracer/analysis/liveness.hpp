// Which general registers a probe may borrow, at each instruction.
#pragma once

#include <cstdint>
#include <vector>

#include "tracer/analysis/control_flow.hpp"

namespace tuner::tracer {

struct RegisterUse {
  /// Not to be written just before the instruction: the kernel will read it, an instruction still
  /// in flight may read or write it, or it lies above the warp's ceiling.
  RegisterSet busy;
  /// Read, written or given back by the instruction itself.
  RegisterSet touched;
  /// The same, for the instruction and all that can follow it.
  RegisterSet touched_from_here;
};

/// `reserved` registers at the top of every allocation belong to the hardware.
std::vector<RegisterUse> analyse_registers(const Code& code, const ControlFlow& flow,
                                           std::uint32_t register_count, std::uint32_t reserved);

}  // namespace tuner::tracer
