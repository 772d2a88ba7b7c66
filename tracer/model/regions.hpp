// The control flow reduced to its sites.
#pragma once

#include <cstddef>
#include <vector>

#include "tracer/model/site.hpp"

namespace tuner::tracer {

/// The code on all paths from one site to another that pass no third site.
struct Region {
  std::size_t from_site;
  std::size_t to_site;
  std::vector<std::size_t> instructions;  ///< Sorted.
};

/// The result is sorted by site. A region may contain an EXIT that is not taken.
std::vector<Region> find_regions(const ControlFlow& flow, const std::vector<Site>& sites);

}  // namespace tuner::tracer
