// A stamp costs a cycle, and a flush ten or more unless the warp is about to wait. The search
// starts with a flush at every site, and takes them away, the dearest first, wherever the stamps
// can stay in dead registers until another flush and their way can still be told.
#pragma once

#include "tracer/nvidia/analysis/structure.hpp"
#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// Fills `plan.sites` and `plan.table.records`. Each site must have a dead register.
void search_flushes(SplicePlan& plan, const ControlFlow& flow, const Structure& structure);

}  // namespace tuner::tracer::nvidia
