// The kept warps of one SM, on that SM's clock.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "platform/medians.hpp"
#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Counted from the entry of the SM's first kept warp.
using Cycle = std::int64_t;

struct CycleRange {
  Cycle start = 0;
  Cycle end = 0;
};

/// One kept warp on its SM's clock. The trace must outlive it.
struct Track {
  const WarpTimes* warp = nullptr;
  const RoleTimes* role = nullptr;
  std::vector<Cycle> edges;  ///< Step boundaries: one more than there are steps.

  std::size_t steps() const { return edges.size() - 1; }
  CycleRange range(std::size_t step) const { return {edges[step], edges[step + 1]}; }

  /// Null where records were lost or unmatched.
  const PhaseTimes* phase(std::size_t step) const {
    const std::int32_t index = warp->phases[step];
    return index == WarpTimes::gap ? nullptr : &role->phases[static_cast<std::size_t>(index)];
  }

  /// A block's warps are assigned to the SM's schedulers round-robin.
  std::uint32_t scheduler() const { return warp->warp % schedulers_in_sm; }
};

/// Returns the cycles from the first entry of these warps to the end of their last kept step.
CycleRange life_of(std::span<const Track> block);

struct SmTracks {
  std::uint32_t sm = 0;
  std::uint64_t origin_ns = 0;
  double cycles_per_ns = 1;
  std::vector<Track> tracks;   ///< By block, then by warp. Each has a step or more.
  double tensor_slowdown = 1;  ///< 0 if the rate is unknown; MMAs then take no time.

  /// Converts a cycle of this SM to the timeline that all SMs share.
  double nanoseconds(Cycle cycle) const {
    return static_cast<double>(origin_ns) + static_cast<double>(cycle) / cycles_per_ns;
  }

  /// The tracks of each block.
  std::vector<std::span<const Track>> blocks() const;
};

/// The SMs that have kept warps, in order.
std::vector<std::uint32_t> kept_sms(const Trace& trace);

SmTracks tracks_on(const Trace& trace, std::uint32_t sm);

/// Returns the sorted, disjoint ranges in which a scheduler's tensor core is busy. They are
/// modelled: each phase's MMAs are queued when the phase begins, and run at the peak rate.
std::vector<CycleRange> tensor_busy_ranges(const SmTracks& sm, std::uint32_t scheduler);

}  // namespace tuner::tracer
