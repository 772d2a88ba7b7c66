// The pipeline's sites as PTX shows them, by the rules that `find_sites` applies to machine code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <vector>

#include "tracer/baselines/statements.hpp"

namespace tuner::tracer::nvidia::ptx {

struct TextSite {
  /// It lies in front of this one. If that is a label, jumps to it skip the site.
  std::size_t statement = 0;
  bool exits = false;  ///< The statement does, and the site counts only if that is taken.
  bool behind_barrier = false;
  std::set<std::uint32_t> next{};  ///< The sites that a warp can meet next.
};

struct SiteGraph {
  std::vector<TextSite> sites;  ///< In the order of the text. The entry is first.
  /// The branches that repeat an mbarrier's test. They must skip a site just behind their label.
  std::set<std::size_t> retries;
};

/// `name_changes` are statements that get a site too, if none is near. Throws InputError if there
/// are too many sites.
SiteGraph find_site_graph(const Body& body, const std::vector<std::size_t>& name_changes = {});

}  // namespace tuner::tracer::nvidia::ptx
