#include "tracer/model/roles.hpp"

#include <algorithm>
#include <map>

namespace tuner::tracer {
namespace {

constexpr IssuedOps mmas = 1;
constexpr IssuedOps loads = 2;
constexpr IssuedOps tensor_memory_mmas = 4;
constexpr IssuedOps tensor_memory_reads = 8;
constexpr IssuedOps exponentials = 16;

using IssuedOpsBySite = std::map<std::uint32_t, std::set<IssuedOps>>;

/// For each site, the ops issued on each path to it. Phases are followed from `tail` to `head`.
IssuedOpsBySite follow(const std::vector<Phase>& phases, std::uint32_t Phase::* tail,
                       std::uint32_t Phase::* head) {
  std::multimap<std::uint32_t, const Phase*> leaving;
  std::vector<std::pair<std::uint32_t, IssuedOps>> open;
  for (const Phase& phase : phases) {
    leaving.emplace(phase.*tail, &phase);
    open.emplace_back(phase.*tail, 0);
    open.emplace_back(phase.*head, 0);
  }
  IssuedOpsBySite paths;
  while (!open.empty()) {
    const auto [site, issued] = open.back();
    open.pop_back();
    if (!paths[site].insert(issued).second) continue;
    for (auto [next, end] = leaving.equal_range(site); next != end; ++next) {
      open.emplace_back(next->second->*head, issued | issued_by(*next->second));
    }
  }
  return paths;
}

}  // namespace

IssuedOps issued_by(const Phase& phase) {
  const TensorMemoryUse use = phase.tensor_memory;
  return (phase.issues_mma ? mmas : 0) | (phase.issues_loads ? loads : 0) |
         (use.issues_mma ? tensor_memory_mmas : 0) | (use.reads ? tensor_memory_reads : 0) |
         (use.is_softmax ? exponentials : 0);
}

Role role_with(IssuedOps issued, bool is_specialised) {
  if ((issued & tensor_memory_mmas) != 0) {
    return (issued & (loads | tensor_memory_reads)) != 0 ? Role::worker : Role::mma_issuer;
  }
  if ((issued & tensor_memory_reads) != 0) {
    return (issued & exponentials) != 0 ? Role::softmax : Role::epilogue;
  }
  issued &= mmas | loads;
  if (issued == mmas) return Role::consumer;
  if (!is_specialised || issued == (mmas | loads)) return Role::worker;
  return issued == loads ? Role::producer : Role::helper;
}

std::vector<std::set<Role>> find_roles(const std::vector<Phase>& phases) {
  const bool is_specialised = std::ranges::any_of(phases, &Phase::issues_mma);
  const IssuedOpsBySite before = follow(phases, &Phase::from_site, &Phase::to_site);
  const IssuedOpsBySite after = follow(phases, &Phase::to_site, &Phase::from_site);
  std::vector<std::set<Role>> roles;
  for (const Phase& phase : phases) {
    std::set<IssuedOps> whole;
    for (const IssuedOps earlier : before.at(phase.from_site)) {
      for (const IssuedOps later : after.at(phase.to_site)) {
        whole.insert(earlier | issued_by(phase) | later);
      }
    }
    std::set<Role>& own = roles.emplace_back();
    for (const IssuedOps issued : whole) {
      const auto exceeds = [&](IssuedOps other) {
        return other != issued && (other & issued) == issued;
      };
      if (std::ranges::none_of(whole, exceeds)) own.insert(role_with(issued, is_specialised));
    }
  }
  return roles;
}

}  // namespace tuner::tracer
