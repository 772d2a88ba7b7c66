// A timestamp costs one cycle, and a flush ten or more unless the warp is about to wait. The search
// starts with a flush at every site and removes flushes, most expensive first, where the timestamps
// can stay in dead registers until a later flush and the record still identifies the path.
#pragma once

#include "tracer/nvidia/analysis/structure.hpp"
#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// Fills `plan.sites` and `plan.table.records`. Each site must have a dead register.
void search_flushes(SplicePlan& plan, const ControlFlow& flow, const Structure& structure);

}  // namespace tuner::tracer::nvidia
