#pragma once

#include "tracer/amd/splice/plan.hpp"

namespace tuner::tracer::amd {

/// One site's probe, as lines for the assembler. It leaves SCC, VCC and M0 alone, but at the entry
/// and an exit, and puts EXEC back.
std::vector<std::string> write_probe(const Body& body, const Plan& plan, const RingLayout& rings,
                                     std::uint32_t site);

}  // namespace tuner::tracer::amd
