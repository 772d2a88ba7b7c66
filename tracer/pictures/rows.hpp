// Packs blocks and warps into rows for drawing, so that nothing in a row overlaps.
#pragma once

#include <map>
#include <vector>

#include "tracer/trace/tracks.hpp"

namespace tuner::tracer {

/// For each SM, rows of blocks in the order of their starts.
std::map<std::uint32_t, std::vector<std::vector<const BlockTimes*>>> block_rows(const Trace& trace);

/// Each row holds warps with the same index in their blocks, sorted by start time.
std::vector<std::vector<const Track*>> warp_rows(const SmTracks& sm);

}  // namespace tuner::tracer
