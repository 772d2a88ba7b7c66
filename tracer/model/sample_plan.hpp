// Chooses the blocks that record, once the kernel's probes are known.
#pragma once

#include <optional>

#include "tracer/model/records.hpp"

namespace tuner::tracer {

/// Returns a sampled layout within the memory of `full`, or nothing if every block should record.
std::optional<RingLayout> plan_sample(const ProbeTable& table, const RingLayout& full);

/// Returns `full` with rings no larger than these probes can fill. Rings that lie close together
/// need fewer TLB entries.
RingLayout with_smallest_rings(const ProbeTable& table, RingLayout full);

}  // namespace tuner::tracer
