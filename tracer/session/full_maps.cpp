#include "tracer/session/full_maps.hpp"

#include <algorithm>

#include "tracer/metrics/scratch.hpp"
#include "tracer/trace/footprint.hpp"

namespace tuner::tracer {

TouchedBytes beyond_full_maps(TouchedBytes touched, const std::vector<InstructionCounts>& counts,
                              const TouchedBytes& reachable) {
  constexpr double full_share = 0.95;
  const auto widen = [&](std::uint64_t TouchedBytes::* way, InstructionKind kind,
                         scratch::SectorMap map) {
    if (static_cast<double>(touched.*way) < full_share * map.bytes * sector_bytes) return;
    std::uint64_t asked = 0;
    for (const InstructionCounts& row : counts) {
      if (row.kind == kind) asked += row.sectors * sector_bytes;
    }
    touched.*way = std::max(touched.*way, std::min(asked, reachable.*way));
  };
  widen(&TouchedBytes::read, InstructionKind::global_load, scratch::read_map);
  widen(&TouchedBytes::written, InstructionKind::global_store, scratch::written_map);
  widen(&TouchedBytes::atomic, InstructionKind::global_atomic, scratch::atomic_map);
  return touched;
}

}  // namespace tuner::tracer
