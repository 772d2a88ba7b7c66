#include "tracer/diagnose/difference.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace tuner::tracer {
namespace {

constexpr double least_gap_share = 0.001;

/// The two kernels' pacing roles are matched with each other, whatever their names.
struct Group {
  std::optional<Role> other_role;
  Stage stage;
  PhaseKind kind;

  auto operator<=>(const Group&) const = default;
};

using Accounts = std::vector<const PhaseAccount*>;

std::map<Group, Accounts> group_phases(const Explanation& kernel) {
  std::map<Group, Accounts> groups;
  for (const PhaseAccount& account : kernel.phases) {
    const auto role =
        account.role == kernel.pacing ? std::nullopt : std::optional(account.role->name);
    groups[{role, account.stage, account.phase->kind}].push_back(&account);
  }
  return groups;
}

std::set<std::string> names_in(const Accounts& accounts) {
  std::set<std::string> names;
  for (const PhaseAccount* account : accounts) names.insert(account->phase->name);
  return names;
}

class Aligner {
 public:
  Aligner(const Explanation& first, const Explanation& second) : found_{&first, &second, 1, {}, 0} {
    if (first.tensor && second.tensor) {
      found_.work_ratio = first.tensor->flops / second.tensor->flops;
    }
  }

  Difference align() && {
    const Explanation& first = *found_.first;
    const Explanation& second = *found_.second;
    found_.gaps.push_back({found_.work_ratio > 1 ? "more flops" : "fewer flops",
                           {},
                           {},
                           {second.microseconds * found_.work_ratio, {}, {}},
                           {second.microseconds, {}, {}}});
    add_chip_gap("MMAs at the peak rate", first.busy_share(), second.busy_share());
    const auto tail = [](const Trace& trace) {
      return trace.schedule ? trace.schedule->tail_share : trace.idle_sm_share;
    };
    add_chip_gap("SMs idle at the end", tail(*first.trace), tail(*second.trace));
    add_chip_gap("SMs empty between blocks", first.trace->idle_sm_share - tail(*first.trace),
                 second.trace->idle_sm_share - tail(*second.trace));
    std::map<Group, Accounts> ours = group_phases(first);
    std::map<Group, Accounts> theirs = group_phases(second);
    for (const auto& [group, accounts] : theirs) ours.try_emplace(group);
    for (const auto& [group, accounts] : ours) add_group(group, accounts, theirs[group]);

    const double least = least_gap_share * std::max(first.microseconds, second.microseconds);
    std::erase_if(found_.gaps,
                  [&](const Gap& gap) { return !(std::abs(gap.microseconds()) > least); });
    std::ranges::stable_sort(found_.gaps, std::greater(), &Gap::microseconds);
    found_.remainder_microseconds = found_.microseconds();
    for (const Gap& gap : found_.gaps) found_.remainder_microseconds -= gap.microseconds();
    return std::move(found_);
  }

 private:
  void add_chip_gap(const char* name, double first_share, double second_share) {
    found_.gaps.push_back(
        {name,
         {},
         {},
         {first_share * found_.first->microseconds, {}, {}},
         {second_share * found_.second->microseconds * found_.work_ratio, {}, {}}});
  }

  static GapSide side_of(const Explanation& kernel, Accounts accounts, const std::string* name,
                         double scale) {
    std::erase_if(accounts, [&](const PhaseAccount* each) {
      return name != nullptr && each->phase->name != *name;
    });
    std::ranges::stable_sort(accounts, std::greater(), &PhaseAccount::exposed);
    GapSide side;
    double cycles = 0;
    for (const PhaseAccount* account : accounts) {
      side.microseconds += account->exposed * kernel.microseconds * scale;
      cycles += static_cast<double>(account->phase->total_cycles);
      side.phases.push_back(account->phase);
    }
    if (kernel.tensor) side.cycles_per_megaflop = cycles / kernel.tensor->flops * 1e6;
    return side;
  }

  void add_group(const Group& group, const Accounts& ours, const Accounts& theirs) {
    const Role role = (ours.empty() ? theirs : ours).front()->role->name;
    const auto add = [&](const std::string& title, const std::string* name) {
      found_.gaps.push_back({title, role, group.stage, side_of(*found_.first, ours, name, 1),
                             side_of(*found_.second, theirs, name, found_.work_ratio)});
    };
    const std::set<std::string> names = names_in(ours.empty() ? theirs : ours);
    if (!ours.empty() && !theirs.empty() && names != names_in(theirs)) {
      add(plain_name(group.kind), nullptr);
      return;
    }
    for (const std::string& name : names) add(name, &name);
  }

  Difference found_;
};

}  // namespace

Difference find_difference(const Explanation& first, const Explanation& second) {
  return Aligner(first, second).align();
}

}  // namespace tuner::tracer
