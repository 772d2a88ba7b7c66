#include "tracer/model/records.hpp"

#include <algorithm>
#include <bit>

namespace tuner::tracer {

RingLayout RingLayout::placed_in(std::uint64_t buffer) const {
  RingLayout placed = *this;
  placed.address = (buffer + ring_bytes - 1) / ring_bytes * ring_bytes;
  return placed;
}

RingLayout plan_rings(ProbeKind kind, const LaunchShape& shape, std::uint64_t budget_bytes) {
  const std::uint64_t slot = slot_bytes(kind, shape.lanes);
  std::uint64_t smallest = 4 * slot;
  std::uint64_t largest = std::uint64_t{4} << 20;
  if (kind == ProbeKind::diagnostic || kind == ProbeKind::schedule) smallest = largest = slot;
  const std::uint64_t share = std::bit_floor(budget_bytes / (shape.warps() + 2));
  const std::uint64_t ring_bytes = std::clamp(share, smallest, largest);
  const std::uint64_t room = std::max<std::uint64_t>(budget_bytes / ring_bytes, 3) - 2;
  // The start-up probe multiplies the ring count by the lane index, which must fit in 32 bits.
  constexpr std::uint64_t most_rings = std::uint64_t{1} << 26;
  return {.shape = shape,
          .rings = static_cast<std::uint32_t>(std::min({shape.warps(), room, most_rings})),
          .ring_bytes = static_cast<std::uint32_t>(ring_bytes)};
}

}  // namespace tuner::tracer
