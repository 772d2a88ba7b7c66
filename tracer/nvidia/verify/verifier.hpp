// Checks a spliced binary before it is used. The verifier reads the bytes, not the plan, and tracks
// values forward where the planner works backward. It shares with the planner the control flow and
// the model of the kernel's in-flight instructions.
#pragma once

#include <optional>

#include "tracer/nvidia/isa/architecture.hpp"
#include "tracer/nvidia/verify/comparison.hpp"

namespace tuner::tracer::nvidia {

/// Returns the first fault: a changed instruction, a clobbered value or an uncovered hazard.
std::optional<Fault> verify(const Cubin& before, const Cubin& after, const std::string& kernel,
                            const Code& original, std::span<const std::uint32_t> inserted,
                            const Architecture& architecture);

}  // namespace tuner::tracer::nvidia
