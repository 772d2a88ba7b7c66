// Assigns registers to a record's words so that the fewest stores are needed.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// The registers that a probe at the site must not write. Nothing is live in lanes that exit.
RegisterSet taken_at(const SplicePlan& plan, Site site);

/// `taken` holds the unavailable registers for each word. Each set in `avoided` contains the one
/// before it. Among equally wide runs, the one that avoids the largest of these sets is chosen.
std::optional<std::vector<Piece>> assign_registers(std::vector<RegisterSet> taken,
                                                   std::span<const RegisterSet> avoided);

std::uint32_t register_of(std::span<const Piece> pieces, std::uint32_t word);

/// Returns one or two free runs, as wide as possible, and outside `avoided` if possible.
std::vector<RegisterRun> find_scratch(RegisterSet taken, const RegisterSet& avoided);

}  // namespace tuner::tracer::nvidia
