#include "tracer/diagnose/disagreement.hpp"

#include <algorithm>
#include <functional>

namespace tuner::tracer {
namespace {

void add_shares(const Trace& trace, double Disagreement::* share, std::vector<Disagreement>& all) {
  for (const RoleTimes& role : trace.roles) {
    for (const PhaseTimes& phase : role.phases) {
      auto row = std::ranges::find_if(all, [&](const Disagreement& known) {
        return known.role == role.name && known.kind == phase.kind;
      });
      if (row == all.end()) row = all.insert(row, {role.name, phase.kind});
      (*row).*share += static_cast<double>(phase.total_cycles) /
                       static_cast<double>(std::max<std::uint64_t>(role.total_cycles, 1));
    }
  }
}

}  // namespace

std::vector<Disagreement> find_disagreements(const Trace& first, const Trace& second) {
  std::vector<Disagreement> all;
  add_shares(first, &Disagreement::first_share, all);
  add_shares(second, &Disagreement::second_share, all);
  std::ranges::stable_sort(all, std::greater(), &Disagreement::size);
  return all;
}

}  // namespace tuner::tracer
