// The points at which a warp's activity changes, found from the binary alone.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tracer/model/phase.hpp"
#include "tracer/model/site.hpp"
#include "tracer/nvidia/analysis/sass_flow.hpp"

namespace tuner::tracer::nvidia {

/// The entry, every exit, the `requested` instructions, and the kind's own. A pipeline's are both
/// ends of every wait and of every group of tensor-core products, and the head of each loop that
/// has none of those. Sorted.
std::vector<Site> find_sites(const Code& code, const ControlFlow& flow, ProbeKind kind,
                             const std::vector<std::size_t>& requested = {});

/// A warp runs on past BAR.SYNC.DEFER_BLOCKING until it meets an instruction of variable latency:
/// on an H100, a clock read in between saw a wait of 20,000 cycles as 12.
bool defers_blocking(const Instruction& instruction);
bool ends_deferred_wait(const Instruction& instruction);

}  // namespace tuner::tracer::nvidia
