#include "tracer/model/regions.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace tuner::tracer {
namespace {

using enum Site::Arrivals;

std::optional<std::size_t> index_of(const std::vector<Site>& sites, Site site) {
  const auto found = std::ranges::lower_bound(sites, site);
  if (found == sites.end() || *found != site) return std::nullopt;
  return static_cast<std::size_t>(found - sites.begin());
}

/// The code that a warp can run after a site, before it reaches another site.
struct Reachable {
  /// For each instruction, its predecessors within this code.
  std::map<std::size_t, std::vector<std::size_t>> predecessors;
  /// For each site that ends a region, the instructions that can run just before it.
  std::map<std::size_t, std::vector<std::size_t>> ends;
};

Reachable explore(const ControlFlow& flow, const std::vector<Site>& sites, Site start) {
  Reachable reachable;
  std::vector<std::size_t> unvisited;
  const auto enter = [&](std::size_t at, std::optional<std::size_t> from) {
    const auto [entry, is_new] = reachable.predecessors.try_emplace(at);
    if (is_new) unvisited.push_back(at);
    if (from) entry->second.push_back(*from);
  };
  const auto arrive = [&](Site place, std::optional<std::size_t> from) {
    auto site = index_of(sites, place);
    if (!site) site = index_of(sites, {place.instruction, all});
    if (!site) {
      enter(place.instruction, from);
      return;
    }
    std::vector<std::size_t>& last = reachable.ends[*site];
    if (from) last.push_back(*from);
  };

  if (start.arrivals == from_above) arrive({start.instruction, all}, std::nullopt);
  if (start.arrivals == all) enter(start.instruction, std::nullopt);
  while (!unvisited.empty()) {
    const std::size_t at = unvisited.back();
    unvisited.pop_back();
    if (const auto exit = index_of(sites, {at, exiting})) reachable.ends[*exit].push_back(at);
    if (flow.falls_through(at)) arrive({at + 1, from_above}, at);
    for (const std::size_t target : flow.successors(at)) {
      if (is_jump(flow, at, target)) arrive({target, all}, at);
    }
  }
  return reachable;
}

std::vector<std::size_t> leading_to(const Reachable& reachable,
                                    std::vector<std::size_t> unvisited) {
  std::set<std::size_t> seen;
  while (!unvisited.empty()) {
    const std::size_t at = unvisited.back();
    unvisited.pop_back();
    if (!seen.insert(at).second) continue;
    const std::vector<std::size_t>& before = reachable.predecessors.at(at);
    unvisited.insert(unvisited.end(), before.begin(), before.end());
  }
  return {seen.begin(), seen.end()};
}

}  // namespace

std::vector<Region> find_regions(const ControlFlow& flow, const std::vector<Site>& sites) {
  std::vector<Region> regions;
  for (std::size_t from = 0; from < sites.size(); ++from) {
    const Reachable reachable = explore(flow, sites, sites[from]);
    for (const auto& [to, last] : reachable.ends) {
      regions.push_back({from, to, leading_to(reachable, last)});
    }
  }
  return regions;
}

}  // namespace tuner::tracer
