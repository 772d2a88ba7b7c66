#include "tracer/trace/tracks.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "tracer/trace/tensor_rate.hpp"

namespace tuner::tracer {

CycleRange life_of(std::span<const Track> block) {
  CycleRange life{block.front().edges.front(), block.front().edges.back()};
  for (const Track& track : block) {
    life = {std::min(life.start, track.edges.front()), std::max(life.end, track.edges.back())};
  }
  return life;
}

std::vector<std::span<const Track>> SmTracks::blocks() const {
  std::vector<std::span<const Track>> blocks;
  for (auto first = tracks.begin(); first != tracks.end();) {
    const auto end = std::find_if(first, tracks.end(), [&](const Track& track) {
      return track.warp->block != first->warp->block;
    });
    blocks.emplace_back(first, end);
    first = end;
  }
  return blocks;
}

std::vector<std::uint32_t> kept_sms(const Trace& trace) {
  std::set<std::uint32_t> sms;
  for (const WarpTimes& warp : trace.warps) {
    if (!warp.cycles.empty()) sms.insert(warp.sm);
  }
  return {sms.begin(), sms.end()};
}

SmTracks tracks_on(const Trace& trace, std::uint32_t sm) {
  SmTracks found{sm, 0, trace.sm_megahertz > 0 ? trace.sm_megahertz / 1000 : 1, {}};
  found.tensor_slowdown = tensor_slowdown(trace).value_or(0);
  for (const WarpTimes& warp : trace.warps) {
    if (warp.sm == sm && !warp.cycles.empty()) {
      found.tracks.push_back({&warp, trace.find_role(warp.role), {}});
    }
  }
  if (found.tracks.empty()) return found;
  const WarpTimes& origin = *std::ranges::min(found.tracks, {}, [](const Track& track) {
                               return track.warp->span.start_ns;
                             }).warp;
  found.origin_ns = origin.span.start_ns;
  for (Track& track : found.tracks) {
    // The global timer gives the warp's rough start, and the SM clock's low word refines it.
    const WarpTimes& warp = *track.warp;
    const auto rough = static_cast<Cycle>(
        static_cast<double>(warp.span.start_ns - found.origin_ns) * found.cycles_per_ns);
    track.edges.reserve(warp.cycles.size() + 1);
    const auto exact = rough + static_cast<std::int32_t>(warp.start_clock - origin.start_clock -
                                                         static_cast<std::uint32_t>(rough));
    // AMD's SIMDs need not share a clock.
    track.edges.push_back(trace.amd_target.empty() ? exact : rough);
    for (const std::uint32_t cycles : warp.cycles) {
      track.edges.push_back(track.edges.back() + cycles);
    }
  }
  return found;
}

std::vector<CycleRange> tensor_busy_ranges(const SmTracks& sm, std::uint32_t scheduler) {
  std::vector<CycleRange> queued;
  for (const Track& track : sm.tracks) {
    for (std::size_t step = 0; track.scheduler() == scheduler && step < track.steps(); ++step) {
      const PhaseTimes* phase = track.phase(step);
      const double cycles = phase == nullptr ? 0 : phase->facts.mma_cycles * sm.tensor_slowdown;
      if (cycles <= 0) continue;
      queued.push_back({track.edges[step], track.edges[step] + std::llround(cycles)});
    }
  }
  std::ranges::sort(queued, {}, &CycleRange::start);
  std::vector<CycleRange> busy;
  for (const CycleRange mmas : queued) {
    if (!busy.empty() && busy.back().end >= mmas.start) {
      busy.back().end += mmas.end - mmas.start;
    } else {
      busy.push_back(mmas);
    }
  }
  return busy;
}

}  // namespace tuner::tracer
