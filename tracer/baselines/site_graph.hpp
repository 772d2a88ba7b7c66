// Finds the `pipeline` sites in PTX, by the rules that `find_sites` applies to machine code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <vector>

#include "tracer/baselines/statements.hpp"

namespace tuner::tracer::nvidia::ptx {

struct TextSite {
  /// The site precedes this statement. If the statement is a label, jumps to it skip the site.
  std::size_t statement = 0;
  bool exits = false;  ///< The statement is an exit, and the site counts only if it is taken.
  bool behind_barrier = false;
  std::set<std::uint32_t> next{};  ///< The sites that a warp can meet next.
};

struct SiteGraph {
  std::vector<TextSite> sites;  ///< In the order of the text. The entry is first.
  /// The branches that retry an mbarrier test. They must skip any site directly after their label.
  std::set<std::size_t> retries;
};

/// `name_changes` are statements that get a site too, if none is near. Throws InputError if there
/// are too many sites.
SiteGraph find_site_graph(const Body& body, const std::vector<std::size_t>& name_changes = {});

}  // namespace tuner::tracer::nvidia::ptx
