// Finds the registers that hold the address of a global memory access.
#pragma once

#include "tracer/amd/splice/body.hpp"
#include "tracer/model/access_shape.hpp"

namespace tuner::tracer::amd {

struct MemoryAccess {
  AccessShape shape;
  std::vector<std::string> lane_words;  ///< Both lists hold assembler operands.
  std::vector<std::string> warp_words;
};

/// Returns nothing for scratch memory, and for indexed or formatted buffer accesses.
std::optional<MemoryAccess> memory_access(const Body& body, std::size_t at);

}  // namespace tuner::tracer::amd
