#include "tracer/diagnose/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/text.hpp"
#include "tracer/causes/advice.hpp"
#include "tracer/diagnose/measured_findings.hpp"
#include "tracer/diagnose/stall_reasons.hpp"
#include "tracer/diagnose/warnings.hpp"
#include "tracer/trace/footprint.hpp"

namespace tuner::tracer {
namespace {

constexpr double least_gain_share = 0.005;
/// Blocks whose lifetimes differ by less than this ratio count as equally long.
constexpr double alike_ratio = 1.35;
constexpr double fullest_tail_wave = 0.9;
constexpr double rarely_blocked_share = 0.02;
constexpr double straggler_ratio = 3;
constexpr double uneven_work_ratio = 1.03;

Finding finding(Cause cause, double gain_share, std::string evidence,
                const PhaseTimes* phase = nullptr) {
  return {
      .cause = cause, .gain_share = gain_share, .evidence = std::move(evidence), .phase = phase};
}

std::string describe_supply(Cause cause, const Waker& waker) {
  std::string text =
      fmt::format("; a {} takes {} cycles", waker.phase->facts.load_name(), waker.latency_cycles);
  if (cause == Cause::first_load || waker.buffers == 0) return text;
  text += ", and its ring has " + describe_count(waker.buffers, "buffer");
  if (cause != Cause::late_release || waker.release == nullptr) return text;
  return text + fmt::format("; each is released in {}, {} cycles after its last use",
                            mention(*waker.release), waker.held_cycles);
}

std::string phase_evidence(const Explanation& all, Cause cause, const PhaseAccount& worst,
                           std::size_t phases) {
  const PhaseTimes& phase = *worst.phase;
  std::string text =
      fmt::format("{}{} takes {:.1f}% of the {}s' time", phases > 1 ? "above all, " : "",
                  mention(phase), 100 * worst.share, name_of(worst.role->name));
  if (!is_wait(phase.kind) && all.busy_share() > 0 && worst.overlap) {
    text += fmt::format(", {} cycles a pass, with MMAs running in {:.0f}% of it",
                        phase.median_cycles, 100 * *worst.overlap);
  }
  if (cause == Cause::last_wait) {
    return text + ", and ends after the block's last " + (all.has_mma ? "MMA and store" : "store");
  }
  if (is_wait(phase.kind) && worst.blocked && *worst.blocked < rarely_blocked_share) {
    return text + ", though it hardly ever blocks";
  }
  if (worst.waker && worst.waker->phase == &phase) return text + ", waiting for its last warp";
  if (worst.waker && worst.waker->with_copy) return text + describe_supply(cause, *worst.waker);
  if (worst.waker) {
    return text + fmt::format(", waiting for the {}s' {}", name_of(worst.waker->role->name),
                              mention(*worst.waker->phase));
  }
  const std::string stalls = describe_stalls(worst.stalls, 2);
  return stalls.empty() ? text : text + "; stalls: " + stalls;
}

void add_phase_findings(const Explanation& all, std::vector<Finding>& findings) {
  struct Sum {
    double share = 0;
    std::size_t phases = 0;
    const PhaseAccount* worst = nullptr;
  };
  std::map<Cause, Sum> sums;
  for (const PhaseAccount& account : all.phases) {
    for (const auto& [cause, share] : account.exposed_by_cause) {
      Sum& sum = sums[cause];
      sum.share += share;
      if (share >= least_gain_share / 5) ++sum.phases;
      if (sum.worst == nullptr || share > sum.worst->exposed_by_cause.at(cause)) {
        sum.worst = &account;
      }
    }
  }
  // If the MMAs' duration is unknown, a wait for them looks the same as a gap between them.
  if (all.busy_share() == 0) sums.erase(Cause::mma_gaps);
  for (const auto& [cause, sum] : sums) {
    findings.push_back(finding(cause, sum.share, phase_evidence(all, cause, *sum.worst, sum.phases),
                               sum.worst->phase));
  }
}

Finding tail_finding(const Trace& trace, const Schedule& schedule) {
  const auto microseconds = [](std::uint64_t ns) { return static_cast<double>(ns) / 1000; };
  const double unused = 1 - static_cast<double>(schedule.sms_used) / std::max(schedule.sms, 1U);
  if (unused > schedule.tail_share / 2) {
    return finding(
        Cause::small_grid, schedule.tail_share,
        fmt::format("{} blocks reach {} of {} SMs", trace.blocks, schedule.sms_used, schedule.sms));
  }
  const std::uint64_t places =
      std::max<std::uint64_t>(std::uint64_t{schedule.sms_used} * schedule.most_resident, 1);
  const double shortest = microseconds(schedule.life_ns[1]);
  const double longest = microseconds(schedule.life_ns[Schedule::quantiles - 2]);
  const double last_wave = static_cast<double>(trace.blocks % places) / static_cast<double>(places);
  // The deciles hide a single straggler.
  const bool are_alike = longest < alike_ratio * shortest &&
                         microseconds(schedule.last_life_ns) < straggler_ratio * longest;
  if (trace.blocks > places && last_wave > 0 && last_wave < fullest_tail_wave && are_alike) {
    return finding(
        Cause::tail_wave, schedule.tail_share,
        fmt::format("{} blocks of like length on {} places make {:.2f} waves", trace.blocks, places,
                    static_cast<double>(trace.blocks) / static_cast<double>(places)));
  }
  std::string evidence =
      fmt::format("blocks live for {:.1f} to {:.1f} us, and the last to end for {:.1f}",
                  microseconds(schedule.life_ns.front()), microseconds(schedule.life_ns.back()),
                  microseconds(schedule.last_life_ns));
  if (trace.probes == ProbeKind::schedule || schedule.most_work == 0) {
    return finding(Cause::imbalance, schedule.tail_share, evidence);
  }
  evidence += schedule.most_work > uneven_work_ratio * schedule.least_work
                  ? fmt::format("; SMs get {:.2f} to {:.2f} times the mean work",
                                schedule.least_work, schedule.most_work)
                  : "; all SMs get the same work, but some are slower";
  return finding(Cause::imbalance, schedule.tail_share, evidence);
}

void add_tail_findings(const Explanation& all, Schedule schedule, std::vector<Finding>& findings) {
  const Trace& trace = *all.trace;
  if (trace.block_sample && trace.block_sample->delay_ns < trace.span_ns) {
    const double delay =
        static_cast<double>(trace.block_sample->delay_ns) / static_cast<double>(trace.span_ns);
    schedule.tail_share = std::max(schedule.tail_share - delay, 0.0) / (1 - delay);
  }
  const ChipUse use = all.chip.value_or(ChipUse{});
  if (use.sms_lost_to_clusters > 0) {
    const double share = static_cast<double>(use.sms_lost_to_clusters) / std::max(schedule.sms, 1U);
    findings.push_back(
        finding(Cause::cluster_size, share,
                fmt::format("a cluster must lie within one GPC, and those of {} blocks "
                            "reach only {} of {} SMs",
                            trace.cluster_blocks, schedule.sms_used, schedule.sms)));
    // The remaining tail is analysed as if the chip lacked those SMs.
    schedule.sms = schedule.sms_used;
    schedule.tail_share -= share;
  }
  Finding tail = tail_finding(trace, schedule);
  if (tail.cause == Cause::imbalance && use.straggling_gpc) {
    const GpcUse& group = use.groups[*use.straggling_gpc];
    tail = finding(
        Cause::uneven_chip, tail.gain_share,
        fmt::format("the last SM has the same work as others, but the {} SMs of its GPC take "
                    "{:.1f}% longer for a step than the chip's mean",
                    group.sms_used, 100 * (group.slowness.value_or(1) - 1)));
  }
  findings.push_back(tail);
}

void add_memory_finding(const MemoryUse& use, std::vector<Finding>& findings) {
  const auto waste = [](const AccessOrder& order) {
    return std::max(static_cast<double>(order.access->sectors) * sector_bytes -
                        static_cast<double>(order.access->bytes),
                    0.0);
  };
  double wasted = 0;
  double moved = 0;
  for (const AccessOrder& order : use.orders) wasted += waste(order);
  for (const Traffic& traffic : use.traffic) moved += static_cast<double>(traffic.bytes_moved);
  if (wasted <= 0 || moved < wasted) return;
  const AccessTotals& worst = *std::ranges::max(use.orders, {}, waste).access;
  findings.push_back(finding(Cause::scattered_access, wasted / moved,
                             fmt::format("{} at {:#06x} uses {:.0f}% of the sectors that it "
                                         "reaches. The gain holds only if traffic is the limit",
                                         worst.instruction, worst.offset,
                                         100 * static_cast<double>(worst.bytes) /
                                             (static_cast<double>(worst.sectors) * sector_bytes))));
}

}  // namespace

std::string mention(const PhaseTimes& phase) {
  const std::string place = fmt::format("{} at {:#06x}", phase.name, phase.from_offset);
  return phase.facts.source.empty() ? place : fmt::format("{} ({})", place, phase.facts.source);
}

std::vector<Finding> rank_findings(const Explanation& explanation) {
  const Trace& trace = *explanation.trace;
  std::vector<Finding> findings;
  if (trace.probes == ProbeKind::pipeline && can_blame_phases(explanation)) {
    add_phase_findings(explanation, findings);
  }
  if (explanation.memory) add_memory_finding(*explanation.memory, findings);
  if (const auto& schedule = trace.schedule) {
    add_tail_findings(explanation, *schedule, findings);
    findings.push_back(finding(
        Cause::block_gaps, schedule->lead_share + schedule->gap_share,
        fmt::format(
            "{:.1f}% of the time passes before an SM's first block, and {:.1f}% between blocks",
            100 * schedule->lead_share, 100 * schedule->gap_share)));
  }
  for (Finding& each : findings) {
    if (each.phase != nullptr) each.source = each.phase->facts.source;
  }
  if (explanation.limit) findings = revise_with_metrics(explanation, std::move(findings));
  std::erase_if(findings,
                [](const Finding& each) { return !(each.gain_share >= least_gain_share); });
  const MmaKind mma = mma_kind_of(trace);
  for (Finding& each : findings) {
    const Advice advice = advice_for(each.cause, mma);
    each.title = advice.title;
    each.remedy = advice.remedy;
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::gain_share);
  return findings;
}

}  // namespace tuner::tracer
