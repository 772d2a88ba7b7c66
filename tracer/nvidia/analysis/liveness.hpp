// Which general registers a probe may borrow, at each instruction.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/model/dataflow.hpp"
#include "tracer/nvidia/analysis/sass_flow.hpp"

namespace tuner::tracer::nvidia {

struct RegisterUse {
  /// Just before the instruction: one still in flight may read or write it, or it lies above the
  /// warp's ceiling.
  RegisterSet out_of_bounds;
  /// Not to be written there: it is out of bounds, or the kernel will read it.
  RegisterSet busy;
  /// Read, written or given back by the instruction itself.
  RegisterSet touched;
  /// The same, for the instruction and all that can follow it.
  RegisterSet touched_from_here;
};

/// The first of the highest aligned run of `count` registers below `limit` and outside `taken`.
std::optional<std::uint32_t> find_free(const RegisterSet& taken, std::uint32_t count,
                                       std::uint32_t limit = 256);

/// `reserved` registers at the top of every allocation belong to the hardware.
std::vector<RegisterUse> analyse_registers(const Code& code, const ControlFlow& flow,
                                           std::uint32_t register_count, std::uint32_t reserved);

}  // namespace tuner::tracer::nvidia
