// Decodes a spliced code object and checks it, knowing only which instructions are new.
#pragma once

#include "tracer/amd/splice/layout.hpp"

namespace tuner::tracer::amd {

/// Returns the first fault found. Without its new instructions the kernel must equal the original,
/// no live value may be lost, every register must be granted, and no required wait may be missing.
std::optional<std::string> verify(const Body& original, const CodeObject& spliced,
                                  const std::vector<std::uint32_t>& inserted,
                                  std::optional<std::uint64_t> home = std::nullopt);

}  // namespace tuner::tracer::amd
