// The probes of a sampled kernel's first body. See tracer/model/block_sample.hpp.
#pragma once

#include "tracer/nvidia/plan/plan.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

/// The start-up ends in a guarded NOP, which `join_bodies` turns into the branch that sampled
/// blocks take. Each exit stores the block's `BlockRecord`.
Insertions write_block_timers(const SplicePlan& plan, const LaunchShape& shape,
                              const BlockSample& sample);

}  // namespace tuner::tracer::nvidia
