// The kept warps of one SM, on that SM's clock.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "platform/medians.hpp"
#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Since the first kept entry on the SM.
using Cycle = std::int64_t;

struct CycleRange {
  Cycle start = 0;
  Cycle end = 0;
};

/// It refers to its trace.
struct Track {
  const WarpTimes* warp = nullptr;
  const RoleTimes* role = nullptr;
  std::vector<Cycle> edges;  ///< One more than there are steps.

  std::size_t steps() const { return edges.size() - 1; }
  CycleRange range(std::size_t step) const { return {edges[step], edges[step + 1]}; }

  /// Null where records were lost or unmatched.
  const PhaseTimes* phase(std::size_t step) const {
    const std::int32_t index = warp->phases[step];
    return index == WarpTimes::gap ? nullptr : &role->phases[static_cast<std::size_t>(index)];
  }

  /// The warps of a block are dealt to the SM's schedulers in turn.
  std::uint32_t scheduler() const { return warp->warp % schedulers_in_sm; }
};

/// From the first entry to the last kept step of one or more warps.
CycleRange life_of(std::span<const Track> block);

struct SmTracks {
  std::uint32_t sm = 0;
  std::uint64_t origin_ns = 0;
  double cycles_per_ns = 1;
  std::vector<Track> tracks;   ///< By block, then by warp. Each has a step or more.
  double tensor_slowdown = 1;  ///< 0 if the rate is unknown, so that products take no time.

  /// On the time line that all SMs share.
  double nanoseconds(Cycle cycle) const {
    return static_cast<double>(origin_ns) + static_cast<double>(cycle) / cycles_per_ns;
  }

  /// The tracks of each block.
  std::vector<std::span<const Track>> blocks() const;
};

/// The SMs that have kept warps, in order.
std::vector<std::uint32_t> kept_sms(const Trace& trace);

SmTracks tracks_on(const Trace& trace, std::uint32_t sm);

/// When a scheduler's tensor core works, in order and without overlaps. This is a model: each
/// phase's products queue up as the phase begins, and run at the peak rate.
std::vector<CycleRange> tensor_busy_ranges(const SmTracks& sm, std::uint32_t scheduler);

}  // namespace tuner::tracer
