// A loop of `cp.async` or `mma.sync` is short, and leaves few registers dead. Each extra flush in
// it costs time and ring space, so such a loop gives up its least telling sites instead.
#pragma once

#include <vector>

#include "tracer/nvidia/analysis/structure.hpp"
#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// The innermost loops of `cp.async` or `mma.sync` that flush too often for their length.
std::vector<CodeLoop> find_crowded_loops(const SplicePlan& plan, const ControlFlow& flow);

/// Returns the structure's sites without the least telling ones in each of `loops`. Those at the
/// `requested` instructions stay, and so does every boundary between a wait and work.
std::vector<Site> thin_sites(const Structure& structure, const std::vector<CodeLoop>& loops,
                             const std::vector<std::size_t>& requested);

}  // namespace tuner::tracer::nvidia
