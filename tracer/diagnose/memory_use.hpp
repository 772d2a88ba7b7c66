#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Of all warps, in one direction.
struct Traffic {
  Footprint footprint;
  std::uint64_t bytes_asked = 0;
  std::uint64_t bytes_moved = 0;  ///< In whole sectors.

  /// How often the average sector is reached.
  double reuse() const {
    return footprint.bytes == 0
               ? 0
               : static_cast<double>(bytes_moved) / static_cast<double>(footprint.bytes);
  }
};

/// The commonest distance, and the share of all that it has.
struct Stride {
  std::int64_t bytes = 0;
  double share = 0;
};

/// Of one instruction, in the kept warps.
struct AccessOrder {
  const AccessTotals* access = nullptr;
  std::optional<Stride> across_lanes;
  std::optional<Stride> along_warp;  ///< From one time that a warp runs it to the next.
};

struct MemoryUse {
  std::vector<Traffic> traffic;
  std::vector<AccessOrder> orders;  ///< One for each of the trace's accesses.
  /// Of the kept loads, those that start in a sector where an earlier one on their SM did.
  double repeated_on_sm_share = 0;
  std::uint64_t median_repeat_cycles = 0;
};

MemoryUse find_memory_use(const Trace& trace);

}  // namespace tuner::tracer
