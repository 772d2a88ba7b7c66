// A sector map covers a few GiB, and then wraps around. Beyond that, distinct bytes are estimated.
#pragma once

#include "tracer/metrics/metrics.hpp"

namespace tuner::tracer {

/// Where a map is full, returns the less of what the instructions asked for and of `reachable`,
/// the sizes of the buffers that the launch can use in that way.
TouchedBytes beyond_full_maps(TouchedBytes touched, const std::vector<InstructionCounts>& counts,
                              const TouchedBytes& reachable);

}  // namespace tuner::tracer
