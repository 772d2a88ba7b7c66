#pragma once

#include "tracer/amd/splice/plan.hpp"

namespace tuner::tracer::amd {

/// Returns one site's probe as assembly lines. The probe restores EXEC for the code that follows.
/// It also preserves SCC, VCC and M0, except at the entry and at an exit.
std::vector<std::string> write_probe(const Body& body, const Plan& plan, const RingLayout& rings,
                                     std::uint32_t site);

}  // namespace tuner::tracer::amd
