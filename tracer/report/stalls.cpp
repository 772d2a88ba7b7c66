#include "tracer/report/stalls.hpp"

#include <algorithm>
#include <utility>

namespace tuner::tracer {
namespace {

constexpr const char* idle_sm = "idle_sm";

}  // namespace

const RoleTimes* pacing_role(const Trace& trace) {
  const auto found = std::ranges::max_element(trace.roles, {}, [](const RoleTimes& role) {
    return std::pair(role.name == Role::consumer, role.total_cycles);
  });
  return found == trace.roles.end() || found->total_cycles == 0 ? nullptr : &*found;
}

std::vector<std::string> stall_causes() {
  const auto kinds = names(PhaseKind{});
  std::vector<std::string> causes(kinds.begin(), kinds.end());
  causes.emplace_back(idle_sm);
  return causes;
}

std::map<std::string, double> stall_shares(const Trace& trace) {
  const RoleTimes* role = pacing_role(trace);
  if (role == nullptr) return {};
  std::map<std::string, double> shares{{idle_sm, trace.idle_sm_share}};
  for (const PhaseTimes& phase : role->phases) {
    shares[name_of(phase.kind)] += (1 - trace.idle_sm_share) *
                                   static_cast<double>(phase.total_cycles) /
                                   static_cast<double>(role->total_cycles);
  }
  return shares;
}

}  // namespace tuner::tracer
