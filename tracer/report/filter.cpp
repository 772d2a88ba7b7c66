#include "tracer/report/filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::tracer {
namespace {

void check_block(const Trace& trace, std::uint32_t block) {
  std::set<std::uint32_t> kept;
  for (const WarpTimes& warp : trace.warps) kept.insert(warp.block);
  if (kept.contains(block)) return;
  throw InputError(
      fmt::format("the steps of block {} were not kept; trace with --keep-all, or choose from: {}",
                  block, clip(fmt::format("{}", fmt::join(kept, ", ")), 300)));
}

void add_steps(const SmTracks& sm, const Track& track, const Filter& filter,
               std::map<const PhaseTimes*, std::vector<Cycle>>& admitted,
               std::vector<Step>& steps) {
  std::size_t listed = 0;
  for (std::size_t step = 0; step < track.steps(); ++step) {
    const double start = sm.nanoseconds(track.edges[step]) / 1000;
    const double end = sm.nanoseconds(track.edges[step + 1]) / 1000;
    const auto found = admitted.find(track.phase(step));
    if (found == admitted.end() || end < filter.from_microseconds.value_or(end) ||
        start > filter.to_microseconds.value_or(start)) {
      continue;
    }
    found->second.push_back(track.warp->cycles[step]);
    if (listed++ < Selection::steps_listed) {
      steps.push_back({track.warp, found->first, start, track.warp->cycles[step]});
    }
  }
}

void keep_earliest(std::vector<Step>& steps) {
  std::ranges::stable_sort(steps, {}, &Step::start_microseconds);
  steps.resize(std::min(steps.size(), Selection::steps_listed));
}

}  // namespace

bool Filter::admits(Role its_role, const PhaseTimes& times) const {
  if (role && *role != its_role) return false;
  const std::string wanted = lower_case(phase);
  return lower_case(times.name).find(wanted) != std::string::npos || times.starts_at(wanted);
}

void check_filter(const Trace& trace, const Filter& filter) {
  if (filter.from_microseconds && filter.to_microseconds &&
      *filter.from_microseconds >= *filter.to_microseconds) {
    throw InputError("--from must lie before --to");
  }
  if (filter.block) check_block(trace, *filter.block);
  std::vector<std::string> roles;
  std::set<std::string> phases;
  bool found = false;
  for (const RoleTimes& role : trace.roles) {
    roles.push_back(name_of(role.name));
    for (const PhaseTimes& phase : role.phases) {
      if (!filter.role || *filter.role == role.name) phases.insert(phase.name);
      found = found || filter.admits(role.name, phase);
    }
  }
  if (filter.role && trace.find_role(*filter.role) == nullptr) {
    throw InputError(
        fmt::format("the trace has no {}s; {}", name_of(*filter.role), suggest("", roles)));
  }
  if (!found && !filter.phase.empty()) {
    throw InputError(fmt::format("there is no phase {}; {}", clip(filter.phase, 60),
                                 clip(suggest(filter.phase, {phases.begin(), phases.end()}), 600)));
  }
}

Selection select_steps(const Trace& trace, const Filter& filter) {
  std::map<const PhaseTimes*, std::vector<Cycle>> admitted;
  for (const RoleTimes& role : trace.roles) {
    for (const PhaseTimes& phase : role.phases) {
      if (filter.admits(role.name, phase)) admitted.try_emplace(&phase);
    }
  }
  Selection selection;
  for (const std::uint32_t number : kept_sms(trace)) {
    const SmTracks sm = tracks_on(trace, number);
    for (const Track& track : sm.tracks) {
      if (filter.block && *filter.block != track.warp->block) continue;
      add_steps(sm, track, filter, admitted, selection.earliest);
      keep_earliest(selection.earliest);
    }
  }
  for (const RoleTimes& role : trace.roles) {
    for (const PhaseTimes& phase : role.phases) {
      const std::vector<Cycle>& cycles = admitted[&phase];
      if (cycles.empty()) continue;
      PhaseSteps& sum = selection.phases.emplace_back(PhaseSteps{
          role.name, &phase, cycles.size(), median_of(cycles), std::ranges::max(cycles)});
      for (const Cycle each : cycles) sum.total_cycles += each;
      selection.count += cycles.size();
    }
  }
  return selection;
}

}  // namespace tuner::tracer
