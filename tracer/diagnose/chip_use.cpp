#include "tracer/diagnose/chip_use.hpp"

#include <algorithm>
#include <cmath>

namespace tuner::tracer {
namespace {

constexpr double least_slowness = 1.015;
/// If slow SMs took less work, the kernel already balances its load.
constexpr double even_work_margin = 0.01;
/// At least this share of the variance in the SMs' pace must lie between GPCs. By chance alone, the
/// share is about the number of GPCs divided by the number of SMs.
constexpr double least_explained_share = 0.5;

using Loads = std::vector<const SmLoad*>;

double pace_of(const SmLoad* load) {
  return static_cast<double>(load->life_ns) /
         static_cast<double>(std::max<std::uint64_t>(load->steps, 1));
}

double mean_of(const Loads& loads, auto measure) {
  double sum = 0;
  for (const SmLoad* load : loads) sum += static_cast<double>(measure(load));
  return sum / static_cast<double>(loads.size());
}

double squared_spread(const Loads& loads) {
  const double mean = mean_of(loads, pace_of);
  double sum = 0;
  for (const SmLoad* load : loads) sum += std::pow(pace_of(load) - mean, 2);
  return sum;
}

void find_slow_gpc(const std::vector<Loads>& by_group, const Loads& all, ChipUse& use) {
  const SmLoad* last = std::ranges::max(all, {}, &SmLoad::end_ns);
  const double pace = mean_of(all, pace_of);
  if (pace == 0) return;
  double within_groups = 0;
  for (std::size_t at = 0; at < by_group.size(); ++at) {
    if (by_group[at].empty()) continue;
    const double slowness = mean_of(by_group[at], pace_of) / pace;
    use.groups[at].slowness = slowness;
    within_groups += squared_spread(by_group[at]);
    if (slowness >= least_slowness && std::ranges::count(by_group[at], last) != 0) {
      use.straggling_gpc = at;
    }
  }
  const double steps = mean_of(all, [](const SmLoad* load) { return load->steps; });
  if (std::abs(static_cast<double>(last->steps) - steps) > even_work_margin * steps ||
      within_groups > (1 - least_explained_share) * squared_spread(all)) {
    use.straggling_gpc.reset();
  }
}

}  // namespace

std::optional<ChipUse> find_chip_use(const Trace& trace) {
  if (!trace.chip || trace.sm_loads.empty()) return std::nullopt;
  ChipUse use;
  std::vector<Loads> by_group;
  Loads all;
  for (const SmGroup& place : trace.chip->groups()) {
    GpcUse& group = use.groups.emplace_back(GpcUse{place});
    Loads& loads = by_group.emplace_back();
    for (const SmLoad& load : trace.sm_loads) {
      if (std::ranges::count(place.sms, load.sm) == 0) continue;
      loads.push_back(&load);
      all.push_back(&load);
      ++group.sms_used;
      group.blocks += load.blocks;
      group.end_ns = std::max(group.end_ns, load.end_ns);
    }
  }
  if (all.empty()) return std::nullopt;
  if (trace.probes == ProbeKind::pipeline && all.front()->steps > 0) {
    find_slow_gpc(by_group, all, use);
  }
  const std::size_t sms = trace.chip->sms.size();
  if (trace.cluster_blocks > 1 && all.size() < sms && trace.blocks > all.size()) {
    use.sms_lost_to_clusters = static_cast<std::uint32_t>(sms - all.size());
  }
  return use;
}

}  // namespace tuner::tracer
