#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/model/access_shape.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

struct MemoryAccess {
  AccessShape shape;
  std::uint32_t lane_register = 0;
  std::vector<std::uint32_t> uniform_registers;  ///< One for each per-warp word.

  /// The registers that the address depends on, plus the guard predicate.
  Registers inputs(const Instruction& instruction) const;
};

/// Returns nullopt if the instruction accesses no global or generic address.
std::optional<MemoryAccess> memory_access(const Instruction& instruction);

}  // namespace tuner::tracer::nvidia
