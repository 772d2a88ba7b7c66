// The control flow reduced to its sites.
#pragma once

#include <cstddef>
#include <vector>

#include "tracer/analysis/site.hpp"

namespace tuner::tracer {

/// All ways from one site to another that pass no third.
struct Stretch {
  std::size_t from_site;
  std::size_t to_site;
  std::vector<std::size_t> instructions;  ///< Sorted.
};

/// Sorted by site. A stretch may pass an EXIT that is not taken.
std::vector<Stretch> find_stretches(const ControlFlow& flow, const std::vector<Site>& sites);

}  // namespace tuner::tracer
