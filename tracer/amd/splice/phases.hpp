// Derives sites and phases from a kernel's barriers, waits, MMAs and loops.
#pragma once

#include "tracer/amd/splice/body.hpp"
#include "tracer/model/phase.hpp"
#include "tracer/model/site.hpp"

namespace tuner::tracer::amd {

/// Returns the sites in order. The first is the entry, which jumps to instruction 0 skip.
std::vector<Site> find_sites(const Body& body, ProbeKind kind,
                             const std::vector<std::size_t>& requested);

std::vector<Phase> find_phases(const Body& body, ProbeKind kind, const std::vector<Site>& sites);

}  // namespace tuner::tracer::amd
