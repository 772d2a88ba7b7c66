#pragma once

#include "tracer/records/ring_reader.hpp"
#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// `rings` holds the diagnostic rings of all warps, back to back. A warp whose lanes have diverged
/// is listed at the site of each lane.
LastSites diagnose(const ProbeTable& table, Words rings);

}  // namespace tuner::tracer
