// The instructions of every probe. Their stalls and waits are added afterwards.
#pragma once

#include "tracer/nvidia/plan/plan.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

Insertions write_probes(const SplicePlan& plan, const RingLayout& rings);

}  // namespace tuner::tracer::nvidia
