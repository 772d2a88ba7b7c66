// Which general registers a probe may borrow, at each instruction.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/model/dataflow.hpp"
#include "tracer/nvidia/analysis/sass_flow.hpp"

namespace tuner::tracer::nvidia {

struct RegisterUse {
  /// Registers that, just before the instruction, an in-flight instruction may still access or that
  /// lie above the warp's register ceiling.
  RegisterSet out_of_bounds;
  /// Registers that a probe must not write here: those that are out of bounds or live.
  RegisterSet busy;
  /// Registers that the instruction reads, writes or deallocates.
  RegisterSet touched;
  /// The union of `touched` over this instruction and all that can follow it.
  RegisterSet touched_from_here;
};

/// Returns the start of the highest aligned run of `count` registers below `limit` and not `taken`.
std::optional<std::uint32_t> find_free(const RegisterSet& taken, std::uint32_t count,
                                       std::uint32_t limit = 256);

/// `reserved` registers at the top of every allocation belong to the hardware.
std::vector<RegisterUse> analyse_registers(const Code& code, const ControlFlow& flow,
                                           std::uint32_t register_count, std::uint32_t reserved);

}  // namespace tuner::tracer::nvidia
