// Finds a record's words their registers, so that the fewest stores take them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// What a probe at the site must not write. In lanes that exit, nothing is live.
RegisterSet taken_at(const SplicePlan& plan, Site site);

/// `taken` has a set for each word. Of equally good choices, the one outside the most of `shunned`
/// is made; these are sets that grow.
std::optional<std::vector<Piece>> assign_registers(std::vector<RegisterSet> taken,
                                                   std::span<const RegisterSet> shunned);

std::uint32_t register_of(std::span<const Piece> pieces, std::uint32_t word);

/// One or two runs, as wide as can be, and outside `shunned` if that is possible.
std::vector<RegisterRun> find_scratch(RegisterSet taken, const RegisterSet& shunned);

}  // namespace tuner::tracer::nvidia
