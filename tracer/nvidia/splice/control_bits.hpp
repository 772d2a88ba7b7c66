// Gives each probe instruction the waits and the stall that it needs, and no more. The GPU checks
// no hazard itself.
#pragma once

#include "tracer/nvidia/plan/plan.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

/// Slow instructions signal the plan's scoreboard. It is awaited only where their registers are
/// used again, which in front of one of the kernel's instructions takes a NOP.
void add_waits(const SplicePlan& plan, const ControlFlow& flow, Insertions& insertions);

/// Counts the kernel's own stalls toward each latency, and pads only what is still missing.
void fit_stalls(const SplicePlan& plan, const ControlFlow& flow, Insertions& insertions);

}  // namespace tuner::tracer::nvidia
