#pragma once

#include "tracer/records/ring_reader.hpp"
#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// From the diagnostic rings of all warps, one after the other. A warp whose lanes are apart is
/// listed at each of their sites.
LastSites diagnose(const ProbeTable& table, Words rings);

}  // namespace tuner::tracer
