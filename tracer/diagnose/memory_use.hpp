#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// The totals of all warps, for one direction of access.
struct Traffic {
  Footprint footprint;
  std::uint64_t bytes_asked = 0;
  std::uint64_t bytes_moved = 0;  ///< In whole sectors.
  double scale = 1;               ///< Those two are scaled by this, and the footprint is not.

  /// How many times the average sector is accessed.
  double reuse() const {
    return footprint.bytes == 0
               ? 0
               : static_cast<double>(bytes_moved) / scale / static_cast<double>(footprint.bytes);
  }
};

/// The most common distance between addresses, and its share of all distances.
struct Stride {
  std::int64_t bytes = 0;
  double share = 0;
};

/// One instruction's address pattern in the kept warps.
struct AccessOrder {
  const AccessTotals* access = nullptr;
  std::optional<Stride> across_lanes;
  std::optional<Stride> along_warp;  ///< Between a warp's consecutive executions.
};

struct MemoryUse {
  std::vector<Traffic> traffic;
  std::vector<AccessOrder> orders;  ///< One for each of the trace's accesses.
  /// The share of kept loads that start in the same sector as an earlier load on their SM.
  double repeated_on_sm_share = 0;
  std::uint64_t median_repeat_cycles = 0;
};

MemoryUse find_memory_use(const Trace& trace);

}  // namespace tuner::tracer
