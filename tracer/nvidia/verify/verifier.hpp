// Reads a spliced binary again before it is used. It sees bytes, not the plan, and follows values
// forward where the planner worked backward. With the planner it shares the control flow and the
// model of what the kernel has in flight.
#pragma once

#include <optional>

#include "tracer/nvidia/isa/architecture.hpp"
#include "tracer/nvidia/verify/comparison.hpp"

namespace tuner::tracer::nvidia {

/// The first fault: the original is changed, a value is clobbered, or a hazard is not covered.
std::optional<Fault> verify(const Cubin& before, const Cubin& after, const std::string& kernel,
                            const Code& original, std::span<const std::uint32_t> inserted,
                            const Architecture& architecture);

}  // namespace tuner::tracer::nvidia
