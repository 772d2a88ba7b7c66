// Rows for pictures, such that nothing in one row overlaps.
#pragma once

#include <map>
#include <vector>

#include "tracer/trace/tracks.hpp"

namespace tuner::tracer {

/// For each SM, rows of blocks in the order of their starts.
std::map<std::uint32_t, std::vector<std::vector<const BlockTimes*>>> block_rows(const Trace& trace);

/// Rows of warps that have one number in their blocks, in the order of their starts.
std::vector<std::vector<const Track*>> warp_rows(const SmTracks& sm);

}  // namespace tuner::tracer
