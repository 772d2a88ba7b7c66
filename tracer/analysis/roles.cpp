#include "tracer/analysis/roles.hpp"

#include <algorithm>
#include <map>

namespace tuner::tracer {
namespace {

constexpr Duties products = 1;
constexpr Duties loads = 2;

using Ways = std::map<std::uint32_t, std::set<Duties>>;

/// By site: the duties of every way that leads to it, where a phase leads from `tail` to `head`.
Ways follow(const std::vector<Phase>& phases, std::uint32_t Phase::* tail,
            std::uint32_t Phase::* head) {
  std::multimap<std::uint32_t, const Phase*> leaving;
  std::vector<std::pair<std::uint32_t, Duties>> open;
  for (const Phase& phase : phases) {
    leaving.emplace(phase.*tail, &phase);
    open.emplace_back(phase.*tail, 0);
    open.emplace_back(phase.*head, 0);
  }
  Ways ways;
  while (!open.empty()) {
    const auto [site, duties] = open.back();
    open.pop_back();
    if (!ways[site].insert(duties).second) continue;
    for (auto [next, end] = leaving.equal_range(site); next != end; ++next) {
      open.emplace_back(next->second->*head, duties | duties_of(*next->second));
    }
  }
  return ways;
}

}  // namespace

Duties duties_of(const Phase& phase) {
  return (phase.issues_products ? products : 0) | (phase.issues_loads ? loads : 0);
}

Role role_with(Duties duties, bool is_specialised) {
  if (duties == products) return Role::consumer;
  if (!is_specialised || duties == (products | loads)) return Role::worker;
  return duties == loads ? Role::producer : Role::helper;
}

std::vector<std::set<Role>> find_roles(const std::vector<Phase>& phases) {
  const bool is_specialised = std::ranges::any_of(phases, &Phase::issues_products);
  const Ways before = follow(phases, &Phase::from_site, &Phase::to_site);
  const Ways after = follow(phases, &Phase::to_site, &Phase::from_site);
  std::vector<std::set<Role>> roles;
  for (const Phase& phase : phases) {
    std::set<Duties> whole;
    for (const Duties earlier : before.at(phase.from_site)) {
      for (const Duties later : after.at(phase.to_site)) {
        whole.insert(earlier | duties_of(phase) | later);
      }
    }
    std::set<Role>& own = roles.emplace_back();
    for (const Duties duties : whole) {
      const auto exceeds = [&](Duties other) {
        return other != duties && (other & duties) == duties;
      };
      if (std::ranges::none_of(whole, exceeds)) own.insert(role_with(duties, is_specialised));
    }
  }
  return roles;
}

}  // namespace tuner::tracer
