// Gives each probe instruction the waits and the stall that it needs, and no more. The GPU checks
// no hazard itself.
#pragma once

#include "tracer/nvidia/plan/plan.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

/// Variable-latency probe instructions signal the plan's scoreboard, which is awaited only where
/// their registers are used again. A wait before a kernel instruction goes on an inserted NOP.
void add_waits(const SplicePlan& plan, const ControlFlow& flow, Insertions& insertions);

/// Counts the kernel's own stalls toward each latency, and pads only what is still missing.
void fit_stalls(const SplicePlan& plan, const ControlFlow& flow, Insertions& insertions);

}  // namespace tuner::tracer::nvidia
