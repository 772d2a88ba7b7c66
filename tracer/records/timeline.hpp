// SM clocks have no common origin, so they are aligned by the global timer, which each warp reads
// at its entry and exit.
#pragma once

#include <cstdint>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Expects raw global timer values in the trace's blocks and warps. Makes them relative to the
/// first entry, and fills in the span, the idle share, the SM loads and the schedule.
void normalise_timeline(Trace& trace, std::uint32_t sm_count);

}  // namespace tuner::tracer
