// Sites and phases, from a kernel's barriers, waits, matrix products and loops.
#pragma once

#include "tracer/amd/splice/body.hpp"
#include "tracer/model/phase.hpp"
#include "tracer/model/site.hpp"

namespace tuner::tracer::amd {

/// Sorted. The first is the entry, which no jump passes.
std::vector<Site> find_sites(const Body& body, ProbeKind kind,
                             const std::vector<std::size_t>& requested);

std::vector<Phase> find_phases(const Body& body, ProbeKind kind, const std::vector<Site>& sites);

}  // namespace tuner::tracer::amd
