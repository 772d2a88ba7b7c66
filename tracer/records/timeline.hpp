// SM clocks share no origin. The global timer, read at each warp's entry and exit, ties them
// together.
#pragma once

#include <cstdint>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Takes the trace's blocks and warps with the timer's own readings. Moves their origin to the
/// first entry, and fills in the span, the idle share, the loads and the schedule.
void settle_timeline(Trace& trace, std::uint32_t sm_count);

}  // namespace tuner::tracer
