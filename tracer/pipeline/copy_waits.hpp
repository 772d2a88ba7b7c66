// Matches waits with the `cp.async` groups that they await. A warp's groups finish in order, and a
// wait names how many of the newest may stay in flight.
#pragma once

#include <span>

#include "tracer/pipeline/wait_edges.hpp"

namespace tuner::tracer {

/// Adds each such wait of the block that blocked.
void match_copy_waits(std::span<const Track> block, WaitEdges& edges);

/// The bytes of `cp.async` that an SM with a block takes in each cycle, corrected for the probes'
/// overhead. It is 0 if the trace lacks the clock rate or the schedule.
double copy_bytes_per_cycle(const Trace& trace);

/// Whether that rate leaves little for more stages to gain.
bool copies_saturate_sm(const Trace& trace);

}  // namespace tuner::tracer
