// Reads a spliced code object back, and knows nothing of the plan but which instructions are new.
#pragma once

#include "tracer/amd/splice/layout.hpp"

namespace tuner::tracer::amd {

/// The first fault that it finds. Without its new instructions the kernel must be the original, no
/// value of the kernel's may be lost, every register must be granted, and every wait must be there.
std::optional<std::string> verify(const Body& original, const CodeObject& spliced,
                                  const std::vector<std::uint32_t>& inserted,
                                  std::optional<std::uint64_t> home = std::nullopt);

}  // namespace tuner::tracer::amd
