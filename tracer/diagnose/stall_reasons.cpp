#include "tracer/diagnose/stall_reasons.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tuner::tracer {
namespace {

/// With fewer samples, a phase's stall shares are mostly noise.
constexpr double fewest_samples = 20;
constexpr double least_share_shown = 0.1;

template <class Visit>
void for_each_count(const std::vector<StallCount>& counts, const PhaseTimes& phase, Visit visit) {
  for (const CodeRange range : phase.facts.code) {
    for (auto count = std::ranges::lower_bound(counts, range.from_offset, {}, &StallCount::offset);
         count != counts.end() && count->offset < range.end_offset; ++count) {
      visit(static_cast<std::size_t>(count - counts.begin()));
    }
  }
}

}  // namespace

void add_stall_reasons(const Sampling& sampling, std::vector<PhaseAccount>& accounts) {
  std::vector<StallCount> counts = sampling.counts;
  std::ranges::sort(counts, {}, &StallCount::offset);
  std::vector<double> passes(counts.size());
  for (const PhaseAccount& account : accounts) {
    for_each_count(counts, *account.phase, [&](std::size_t at) {
      passes[at] += static_cast<double>(account.phase->count);
    });
  }
  for (PhaseAccount& account : accounts) {
    std::map<std::string, double> by_reason;
    double total = 0;
    for_each_count(counts, *account.phase, [&](std::size_t at) {
      const double samples = static_cast<double>(counts[at].samples) *
                             static_cast<double>(account.phase->count) / std::max(passes[at], 1.0);
      by_reason[counts[at].reason] += samples;
      total += samples;
    });
    if (total < fewest_samples) continue;
    for (const auto& [reason, samples] : by_reason) {
      account.stalls.push_back({reason, samples / total});
    }
    std::ranges::stable_sort(account.stalls, std::greater(), &StallShare::share);
  }
}

std::string describe_stalls(const std::vector<StallShare>& stalls, std::size_t most) {
  std::string text;
  for (std::size_t at = 0; at < std::min(most, stalls.size()); ++at) {
    if (stalls[at].share < least_share_shown) break;
    text +=
        fmt::format("{}{} {:.0f}%", at == 0 ? "" : ", ", stalls[at].reason, 100 * stalls[at].share);
  }
  return text;
}

}  // namespace tuner::tracer
