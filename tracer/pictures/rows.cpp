#include "tracer/pictures/rows.hpp"

#include <algorithm>

namespace tuner::tracer {

std::map<std::uint32_t, std::vector<std::vector<const BlockTimes*>>> block_rows(
    const Trace& trace) {
  std::vector<const BlockTimes*> blocks;
  blocks.reserve(trace.block_times.size());
  for (const BlockTimes& block : trace.block_times) blocks.push_back(&block);
  std::ranges::stable_sort(blocks, {},
                           [](const BlockTimes* block) { return block->span.start_ns; });
  std::map<std::uint32_t, std::vector<std::vector<const BlockTimes*>>> by_sm;
  for (const BlockTimes* block : blocks) {
    auto& lanes = by_sm[block->sm];
    const auto free = std::ranges::find_if(
        lanes, [&](const auto& lane) { return lane.back()->span.end_ns <= block->span.start_ns; });
    (free == lanes.end() ? lanes.emplace_back() : *free).push_back(block);
  }
  return by_sm;
}

std::vector<std::vector<const Track*>> warp_rows(const SmTracks& sm) {
  std::vector<std::span<const Track>> blocks = sm.blocks();
  std::ranges::stable_sort(blocks, {},
                           [](std::span<const Track> block) { return life_of(block).start; });
  std::vector<Cycle> ends;
  std::map<std::pair<std::size_t, std::uint32_t>, std::vector<const Track*>> by_row_and_warp;
  for (const std::span<const Track> block : blocks) {
    const CycleRange life = life_of(block);
    const auto row = static_cast<std::size_t>(
        std::ranges::find_if(ends, [&](Cycle end) { return end <= life.start; }) - ends.begin());
    ends.resize(std::max(ends.size(), row + 1));
    ends[row] = life.end;
    for (const Track& track : block) by_row_and_warp[{row, track.warp->warp}].push_back(&track);
  }
  std::vector<std::vector<const Track*>> lanes;
  lanes.reserve(by_row_and_warp.size());
  for (auto& [key, lane] : by_row_and_warp) lanes.push_back(std::move(lane));
  return lanes;
}

}  // namespace tuner::tracer
