#include "agent/knob_effects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "platform/text.hpp"

namespace tuner::agent {
namespace {

constexpr double relief_by_name = 0.5;
constexpr double observation_weight = 2;  ///< The name's guess has a weight of 1.

/// Gains below this share of the kernel's time come and go with noise.
constexpr double least_telling_share = 0.02;

/// Each member is a list with spaces between its items. Causes are named as in reports.
struct KnobFamily {
  std::string_view words;
  std::string_view relieved_by_raising;
  std::string_view relieved_by_lowering;
};

/// The first match counts, so ITEMS_PER_THREAD and THREADS_PER_BLOCK are not taken for tiles.
constexpr auto knob_families = std::to_array<KnobFamily>({
    {"pad padding padded skew", "bank_conflicts", ""},
    {"swizzle", "bank_conflicts l2_misses", ""},
    {"stage stages depth buffers prefetch", "few_stages late_release data_wait memory_latency",
     "low_occupancy"},
    {"vec vector vectorize vectorized pack", "narrow_access scattered_access memory_latency memory",
     "local_memory"},
    {"unroll items ilp elements elems accumulators per_thread",
     "memory_latency narrow_access memory dependency_chain atomic_contention block_gaps",
     "local_memory low_occupancy small_grid tail_wave"},
    {"min_blocks blocks_per_sm occupancy", "low_occupancy memory_latency", "local_memory"},
    {"regs registers maxnreg", "local_memory", "low_occupancy"},
    {"threads warps tpb block_size blocksize block_dim",
     "low_occupancy memory_latency memory block_gaps",
     "barrier serial_section local_memory small_grid tail_wave"},
    {"split splits splitk blocks grid", "small_grid tail_wave imbalance memory_latency",
     "atomic_contention"},
    {"group raster", "l2_misses", ""},
    {"persistent", "first_load prologue epilogue block_gaps", ""},
    {"overlap pingpong", "softmax product_gaps math", ""},
    {"cluster", "l2_misses", "cluster_size"},
    {"fast approx", "slow_division fp64 saturated_pipe", ""},
    {"tile block bm bn bk tm tn rows cols columns",
     "small_tiles l2_misses product_gaps prologue epilogue",
     "local_memory low_occupancy small_grid tail_wave imbalance"},
});

double guess_from_name(const std::string& knob, const std::string& cause) {
  const std::string name = fmt::format("_{}_", lower_case(knob));
  const auto is_in_name = [&](std::string_view word) {
    return name.find(fmt::format("_{}_", word)) != std::string::npos;
  };
  const auto has_cause = [&](std::string_view list) {
    return std::ranges::count(split(list, " "), cause) != 0;
  };
  for (const KnobFamily& family : knob_families) {
    if (std::ranges::none_of(split(family.words, " "), is_in_name)) continue;
    if (has_cause(family.relieved_by_raising)) return relief_by_name;
    return has_cause(family.relieved_by_lowering) ? -relief_by_name : 0;
  }
  return 0;
}

struct KnobChange {
  std::string knob;
  bool is_raised = false;
};

std::optional<KnobChange> find_only_change(const Trial& parent, const Trial& child) {
  if (parent.source_sha256 != child.source_sha256) return std::nullopt;
  std::optional<KnobChange> change;
  for (const auto& [knob, before] : parent.knobs) {
    const std::int64_t after = child.knobs.at(knob);
    if (after == before) continue;
    if (change) return std::nullopt;
    change = {knob, after > before};
  }
  return change;
}

}  // namespace

void KnobEffects::learn(const Trial& parent, const Trial& child) {
  if (!parent.score || !child.score || !parent.cause_gains || !child.cause_gains) return;
  const auto change = find_only_change(parent, child);
  if (!change) return;
  // Both costs are shares of the parent's time. Otherwise a cause would seem to grow whenever
  // another one is repaired.
  std::map<std::string, std::pair<double, double>> costs;
  for (const auto& [cause, share] : *parent.cause_gains) costs[cause].first = share;
  for (const auto& [cause, share] : *child.cause_gains) {
    costs[cause].second = share * *parent.score / *child.score;
  }
  for (const auto& [cause, cost] : costs) {
    const auto [before, after] = cost;
    const double larger = std::max(before, after);
    if (larger < least_telling_share) continue;
    Observations& seen = observed_[{change->knob, cause}];
    seen.relief += (change->is_raised ? before - after : after - before) / larger;
    ++seen.count;
  }
}

double KnobEffects::relief_by_raising(const std::string& knob, const std::string& cause) const {
  const auto found = observed_.find({knob, cause});
  const Observations seen = found == observed_.end() ? Observations() : found->second;
  return (guess_from_name(knob, cause) + observation_weight * seen.relief) /
         (1 + observation_weight * seen.count);
}

}  // namespace tuner::agent
