// Where an instruction that reaches global memory keeps its address.
#pragma once

#include "tracer/amd/splice/body.hpp"
#include "tracer/model/access_shape.hpp"

namespace tuner::tracer::amd {

struct MemoryAccess {
  AccessShape shape;
  std::vector<std::string> lane_words;  ///< As operands.
  std::vector<std::string> warp_words;
};

/// Nothing for scratch memory, or for a buffer that is indexed or has a format.
std::optional<MemoryAccess> memory_access(const Body& body, std::size_t at);

}  // namespace tuner::tracer::amd
