// The launches of one kernel cut the timeline into stretches. Neighbours that launch the same
// kernels, in any order and at any size, are the steps of a loop. Each kernel so proposes a loop.
// Where few neighbours agree, stretches with about as many launches form a loop too.
#include "tracer/profile/steady_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <unordered_map>
#include <variant>

#include "platform/medians.hpp"

namespace tuner::tracer {
namespace {

/// A step is found if some kernel runs at most this often in it.
constexpr std::size_t most_launches_between_cuts = 4;
/// Only the loops with the most GPU time are compared, since that takes quadratic time.
constexpr std::size_t most_compared_loops = 2000;
/// A step that takes this many times the median, early in the loop, ends the warm-up.
constexpr double slow_step_factor = 3;
/// In shorter stretches, the number of launches would agree by chance.
constexpr double least_launches_to_compare = 20;
constexpr double launch_count_tolerance = 0.05;

struct Stretch {
  std::size_t first = 0;  ///< Indices into the activities.
  std::size_t end = 0;
};

struct ProgramLoop {
  std::vector<Stretch> steps;
  std::uint64_t kernel_ns = 0;
  bool are_steps_equal = true;
  std::set<std::string_view> names{};
};

/// Running totals, from which any stretch's are two lookups away.
class RunningTotals {
 public:
  explicit RunningTotals(const Timeline& timeline) {
    std::vector<std::uint64_t> hashes;
    hashes.reserve(timeline.kernels.size());
    for (const SizedKernel& each : timeline.kernels) {
      hashes.push_back(std::hash<std::string>()(each.name));
    }
    for (const Activity& each : timeline.activities) {
      hashes_.push_back(hashes_.back() + (each.is_launch() ? hashes[each.kernel] : 0));
      launches_.push_back(launches_.back() + (each.is_launch() ? 1 : 0));
      kernel_ns_.push_back(kernel_ns_.back() + (each.is_launch() ? each.duration_ns() : 0));
    }
  }

  std::uint64_t hash(Stretch of) const { return hashes_[of.end] - hashes_[of.first]; }
  std::uint64_t launches(Stretch of) const { return launches_[of.end] - launches_[of.first]; }
  std::uint64_t kernel_ns(Stretch of) const { return kernel_ns_[of.end] - kernel_ns_[of.first]; }

 private:
  std::vector<std::uint64_t> hashes_{0};
  std::vector<std::uint64_t> launches_{0};
  std::vector<std::uint64_t> kernel_ns_{0};
};

/// Returns where each kernel ran: once for each of its sizes, and once more if it has several.
std::vector<std::vector<std::size_t>> list_cuts(const Timeline& timeline) {
  std::vector<std::vector<std::size_t>> cuts(timeline.kernels.size());
  for (std::size_t at = 0; at < timeline.activities.size(); ++at) {
    if (timeline.activities[at].is_launch()) cuts[timeline.activities[at].kernel].push_back(at);
  }
  std::map<std::string_view, std::vector<std::size_t>> sizes_by_name;
  for (std::size_t kernel = 0; kernel < timeline.kernels.size(); ++kernel) {
    sizes_by_name[timeline.kernels[kernel].name].push_back(kernel);
  }
  for (const auto& [name, sizes] : sizes_by_name) {
    if (sizes.size() == 1) continue;
    std::vector<std::size_t> all;
    for (const std::size_t each : sizes) {
      all.insert(all.end(), cuts[each].begin(), cuts[each].end());
    }
    std::ranges::sort(all);
    cuts.push_back(std::move(all));
  }
  return cuts;
}

/// Libraries choose other kernels for other sizes, so with batches of varying size no two steps
/// need launch the same ones.
ProgramLoop group_by_launch_count(const std::vector<Stretch>& stretches,
                                  const RunningTotals& totals) {
  constexpr std::size_t least_steps = 8;
  if (stretches.size() < least_steps) return {};
  Samples counts;
  counts.reserve(stretches.size());
  for (const Stretch each : stretches) counts.push_back(static_cast<double>(totals.launches(each)));
  const double usual = median(counts);
  ProgramLoop loop{.steps = {}, .are_steps_equal = false};
  for (std::size_t at = 0; usual >= least_launches_to_compare && at < counts.size(); ++at) {
    if (std::abs(counts[at] - usual) > launch_count_tolerance * usual) continue;
    loop.steps.push_back(stretches[at]);
    loop.kernel_ns += totals.kernel_ns(stretches[at]);
  }
  return loop.steps.size() < least_steps ? ProgramLoop() : loop;
}

/// Returns whether unlike steps form a loop. Longer strides could then only agree by chance.
bool add_loops(const std::vector<std::size_t>& cuts, std::size_t stride,
               const RunningTotals& totals, std::vector<ProgramLoop>& loops) {
  std::vector<Stretch> stretches;
  for (std::size_t at = 0; at + stride < cuts.size(); at += stride) {
    stretches.push_back({cuts[at], cuts[at + stride]});
  }
  std::map<std::uint64_t, ProgramLoop> by_hash;
  std::size_t most_steps = 0;
  for (std::size_t at = 0; at < stretches.size(); ++at) {
    const std::uint64_t hash = totals.hash(stretches[at]);
    const bool has_equal_neighbour =
        (at > 0 && totals.hash(stretches[at - 1]) == hash) ||
        (at + 1 < stretches.size() && totals.hash(stretches[at + 1]) == hash);
    if (!has_equal_neighbour) continue;
    ProgramLoop& loop = by_hash[hash];
    loop.steps.push_back(stretches[at]);
    loop.kernel_ns += totals.kernel_ns(stretches[at]);
    most_steps = std::max(most_steps, loop.steps.size());
  }
  for (auto& [hash, loop] : by_hash) loops.push_back(std::move(loop));
  if (4 * most_steps >= 3 * stretches.size()) return false;
  ProgramLoop similar = group_by_launch_count(stretches, totals);
  if (4 * similar.steps.size() < 3 * stretches.size()) return false;
  loops.push_back(std::move(similar));
  return true;
}

std::vector<ProgramLoop> propose_loops(const Timeline& timeline, const RunningTotals& totals) {
  std::vector<ProgramLoop> loops;
  for (const std::vector<std::size_t>& cuts : list_cuts(timeline)) {
    for (std::size_t stride = 1; stride <= most_launches_between_cuts; ++stride) {
      if (add_loops(cuts, stride, totals, loops)) break;
    }
  }
  std::ranges::stable_sort(loops, std::greater(), &ProgramLoop::kernel_ns);
  loops.resize(std::min(loops.size(), most_compared_loops));
  std::unordered_map<std::uint64_t, std::set<std::string_view>> names_by_hash;
  for (ProgramLoop& loop : loops) {
    const Stretch step = loop.steps.front();
    const auto [entry, is_new] = names_by_hash.try_emplace(totals.hash(step));
    for (std::size_t at = step.first; is_new && at < step.end; ++at) {
      const Activity& each = timeline.activities[at];
      if (each.is_launch()) entry->second.insert(timeline.kernels[each.kernel].name);
    }
    loop.names = entry->second;
  }
  return loops;
}

/// Initialising each layer's weights is a loop too, and may outlast a short run. An autotuner
/// repeats one kernel, with perhaps a second that clears L2.
bool is_set_up_for(const ProgramLoop& loop, const ProgramLoop& later) {
  constexpr std::uint64_t negligible_share = 50;
  if (loop.steps.back().end > later.steps.front().first) return false;
  if (loop.kernel_ns < later.kernel_ns) return true;
  if (loop.names.size() >= later.names.size() && loop.names.size() > 2) return false;
  const auto is_in_later = [&](std::string_view name) { return later.names.contains(name); };
  if (loop.names.size() <= 2 && std::ranges::any_of(loop.names, is_in_later)) return true;
  return loop.names.size() < later.names.size() &&
         later.kernel_ns * negligible_share > loop.kernel_ns;
}

/// A kernel that runs three times in a step also cuts out two thirds of each step, as a loop.
bool is_part_of(const ProgramLoop& loop, const ProgramLoop& whole, const RunningTotals& totals) {
  const auto are_apart = [](Stretch one, Stretch next) { return one.end != next.first; };
  return loop.are_steps_equal && whole.are_steps_equal && whole.kernel_ns > loop.kernel_ns &&
         totals.launches(whole.steps.front()) > totals.launches(loop.steps.front()) &&
         4 * whole.steps.size() >= 3 * loop.steps.size() &&
         whole.steps.front().first < loop.steps.back().end &&
         loop.steps.front().first < whole.steps.back().end && whole.names == loop.names &&
         std::ranges::adjacent_find(loop.steps, are_apart) != loop.steps.end();
}

/// A kernel's name stands for all its sizes, and its index for one.
using NameOrSize = std::variant<std::string_view, std::uint32_t>;

std::span<const Activity> activities_in(const Timeline& timeline, Stretch stretch) {
  return std::span(timeline.activities).subspan(stretch.first, stretch.end - stretch.first);
}

/// Those that take almost no time must not count, or else logging at every tenth step would make
/// ten steps one. All loops get one set, so that noise at its threshold favours none.
std::set<NameOrSize> find_negligible(const ProgramLoop& longest, const Timeline& timeline) {
  constexpr std::uint64_t negligible_share = 500;
  std::vector<std::uint64_t> ns_by_size(timeline.kernels.size());
  for (const Activity& each :
       activities_in(timeline, {longest.steps.front().first, longest.steps.back().end})) {
    if (each.is_launch()) ns_by_size[each.kernel] += each.duration_ns();
  }
  std::map<NameOrSize, std::uint64_t> kernel_ns;
  for (std::uint32_t size = 0; size < ns_by_size.size(); ++size) {
    if (ns_by_size[size] == 0) continue;
    kernel_ns[size] = ns_by_size[size];
    kernel_ns[timeline.kernels[size].name] += ns_by_size[size];
  }
  std::set<NameOrSize> negligible;
  for (const auto& [key, own_ns] : kernel_ns) {
    if (own_ns * negligible_share < longest.kernel_ns) negligible.insert(key);
  }
  return negligible;
}

/// Counts the kernels, and their sizes, that several steps launch equally often.
std::size_t measure_variety(const ProgramLoop& loop, const Timeline& timeline,
                            const std::set<NameOrSize>& negligible) {
  constexpr std::size_t compared_steps = 5;
  const std::size_t count = std::min(loop.steps.size(), compared_steps);
  std::map<NameOrSize, std::array<std::size_t, compared_steps>> launches;
  for (std::size_t index = 0; index < count; ++index) {
    const Stretch step = loop.steps[(loop.steps.size() - count) / 2 + index];
    for (const Activity& each : activities_in(timeline, step)) {
      if (!each.is_launch()) continue;
      for (const NameOrSize key :
           {NameOrSize(timeline.kernels[each.kernel].name), NameOrSize(each.kernel)}) {
        if (!negligible.contains(key)) ++launches[key].at(index);
      }
    }
  }
  return static_cast<std::size_t>(
      std::ranges::count_if(launches | std::views::values, [&](const auto& in_each_step) {
        const auto [least, most] = std::ranges::minmax(std::span(in_each_step).first(count));
        return least == most;
      }));
}

/// A model's layers are a loop within its step, but one with fewer kernels or sizes. Two steps in a
/// row are a loop too, so among equals the shortest step wins, and then the one that starts first.
std::optional<ProgramLoop> choose_main_loop(const Timeline& timeline) {
  const RunningTotals totals(timeline);
  const std::vector<ProgramLoop> loops = propose_loops(timeline, totals);
  std::set<NameOrSize> negligible;
  std::optional<ProgramLoop> best;
  std::tuple<std::size_t, bool, std::size_t, std::size_t> best_rank;
  std::uint64_t most_ns = 0;
  for (const ProgramLoop& loop : loops) {
    if (2 * loop.kernel_ns < most_ns) break;
    const auto rules_it_out = [&](const ProgramLoop& other) {
      return is_set_up_for(loop, other) || is_part_of(loop, other, totals);
    };
    if (std::ranges::any_of(loops, rules_it_out)) continue;
    if (most_ns == 0) negligible = find_negligible(loop, timeline);
    most_ns = std::max(most_ns, loop.kernel_ns);
    const bool holds_most = loop.are_steps_equal && 10 * loop.kernel_ns >= 9 * most_ns;
    const std::tuple rank(measure_variety(loop, timeline, negligible), holds_most,
                          loop.steps.size(), timeline.activities.size() - loop.steps.front().first);
    if (rank <= best_rank) continue;
    best = loop;
    best_rank = rank;
  }
  return best;
}

ProgramStep whole_run(const Timeline& timeline) {
  const std::vector<Activity>& all = timeline.activities;
  return {all, std::ranges::max(all, {}, &Activity::end_ns).end_ns - all.front().start_ns};
}

}  // namespace

std::uint64_t ProgramStep::busy_ns() const {
  const std::uint64_t end_ns = activities.front().start_ns + duration_ns;
  std::uint64_t busy = 0;
  std::uint64_t covered_until_ns = 0;
  for (const Activity& each : activities) {
    const std::uint64_t from_ns = std::max(each.start_ns, covered_until_ns);
    covered_until_ns = std::max(from_ns, std::min(each.end_ns, end_ns));
    busy += covered_until_ns - from_ns;
  }
  return busy;
}

double SteadyState::median_step_microseconds() const {
  Samples times;
  times.reserve(steps.size());
  for (const ProgramStep& each : steps) {
    times.push_back(static_cast<double>(each.duration_ns) / 1e3);
  }
  return median(times);
}

SteadyState find_steady_state(const Timeline& timeline) {
  const std::optional<ProgramLoop> loop = choose_main_loop(timeline);
  if (!loop) return {{whole_run(timeline)}, 1};
  const std::span all(timeline.activities);
  SteadyState steady{{}, loop->steps.size()};
  for (const auto [first, end] : loop->steps) {
    steady.steps.push_back(
        {all.subspan(first, end - first), all[end].start_ns - all[first].start_ns});
  }
  // The first step loads its kernels, and a later one may compile them or capture a graph.
  const double slow_ns = slow_step_factor * 1e3 * steady.median_step_microseconds();
  std::ptrdiff_t warm_up = 1;
  for (std::size_t index = 0; 2 * index < steady.steps.size(); ++index) {
    if (static_cast<double>(steady.steps[index].duration_ns) > slow_ns) {
      warm_up = static_cast<std::ptrdiff_t>(index) + 1;
    }
  }
  steady.steps.erase(steady.steps.begin(), steady.steps.begin() + warm_up);
  std::erase_if(steady.steps, [&](const ProgramStep& step) {
    const std::uint64_t idle_ns = step.duration_ns - step.busy_ns();
    const bool is_paused = static_cast<double>(idle_ns) > slow_ns;
    if (is_paused) steady.pauses_ns.push_back(idle_ns);
    return is_paused;
  });
  return steady;
}

}  // namespace tuner::tracer
