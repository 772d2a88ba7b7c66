#include "tracer/nvidia/plan/site_thinning.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace tuner::tracer::nvidia {
namespace {

/// A loop may flush once, and once more for each run of this many instructions.
constexpr std::size_t instructions_for_each_flush = 256;

/// What a site separates, from the least telling.
enum class Boundary : std::uint8_t { mma_wait_and_barrier, math_and_work, two_waits, work, needed };

bool lies_in(Site site, CodeLoop loop) {
  return site >= Site{loop.head, Site::Arrivals::all} && site.instruction <= loop.foot &&
         site.arrivals != Site::Arrivals::exiting;
}

Boundary boundary_between(const Phase& before, const Phase& after) {
  if (is_wait(before.kind) != is_wait(after.kind) || after.tensor_memory.issues_mma) {
    return Boundary::needed;
  }
  if (!is_wait(before.kind)) {
    const bool has_math = before.kind == PhaseKind::math || after.kind == PhaseKind::math;
    return has_math ? Boundary::math_and_work : Boundary::work;
  }
  if (after.kind != PhaseKind::barrier_wait) return Boundary::needed;
  if (before.facts.awaits_cp_async()) return Boundary::two_waits;
  return before.kind == PhaseKind::tensor_wait && !before.facts.awaits
             ? Boundary::mma_wait_and_barrier
             : Boundary::needed;
}

/// A site where paths of the loop part or meet is needed, since it tells which was taken.
Boundary boundary_at(const Structure& structure, CodeLoop loop, std::size_t site) {
  std::vector<const Phase*> before;
  std::vector<const Phase*> after;
  for (const Phase& phase : structure.phases) {
    if (phase.to_site == site && lies_in(structure.sites[phase.from_site], loop)) {
      before.push_back(&phase);
    }
    if (phase.from_site == site && lies_in(structure.sites[phase.to_site], loop)) {
      after.push_back(&phase);
    }
  }
  if (before.size() != 1 || after.size() != 1) return Boundary::needed;
  return boundary_between(*before.front(), *after.front());
}

}  // namespace

std::vector<CodeLoop> find_crowded_loops(const SplicePlan& plan, const ControlFlow& flow) {
  const std::vector<CodeLoop> loops = find_copy_and_mma_loops(plan.code, flow);
  std::vector<CodeLoop> crowded;
  for (const CodeLoop loop : loops) {
    const bool is_outer = std::ranges::any_of(
        loops, [&](CodeLoop other) { return other.head >= loop.head && other.foot < loop.foot; });
    const auto flushes = std::ranges::count_if(
        plan.sites, [&](const SitePlan& site) { return site.flush && lies_in(site.site, loop); });
    if (!is_outer &&
        std::cmp_greater(flushes, 1 + (loop.foot - loop.head) / instructions_for_each_flush)) {
      crowded.push_back(loop);
    }
  }
  return crowded;
}

std::vector<Site> thin_sites(const Structure& structure, const std::vector<CodeLoop>& loops,
                             const std::vector<std::size_t>& requested) {
  std::set<Site> kept(structure.sites.begin(), structure.sites.end());
  for (const CodeLoop loop : loops) {
    Boundary least = Boundary::needed;
    std::vector<Site> dropped;
    for (std::size_t index = 0; index < structure.sites.size(); ++index) {
      const Site site = structure.sites[index];
      if (!lies_in(site, loop) || std::ranges::count(requested, site.instruction) != 0) continue;
      const Boundary boundary = boundary_at(structure, loop, index);
      if (boundary < least) dropped.clear();
      least = std::min(least, boundary);
      if (boundary == least && boundary != Boundary::needed) dropped.push_back(site);
    }
    // A loop keeps a site, so that its iterations are counted.
    const auto in_loop =
        std::ranges::count_if(kept, [&](Site site) { return lies_in(site, loop); });
    if (!dropped.empty() && std::cmp_equal(in_loop, dropped.size())) dropped.pop_back();
    for (const Site site : dropped) kept.erase(site);
  }
  return {kept.begin(), kept.end()};
}

}  // namespace tuner::tracer::nvidia
