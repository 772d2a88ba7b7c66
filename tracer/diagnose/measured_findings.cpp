#include "tracer/diagnose/measured_findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tracer/causes/suspects.hpp"
#include "tracer/diagnose/phase_work.hpp"
#include "tracer/diagnose/warnings.hpp"

namespace tuner::tracer {
namespace {

/// A fault that gains this share of what a general cause does is taken to be the reason for it.
constexpr double explaining_share = 0.55;
constexpr double explaining_share_of_estimate = 0.4;
constexpr double least_launch_share = 0.4;

void attach(const Experiment* experiment, double repairable_share, double largest_share,
            Finding& finding) {
  if (experiment == nullptr) return;
  if (!experiment->dropped.empty()) {
    finding.dropped = experiment;
    return;
  }
  finding.experiment = experiment;
  finding.gain_share = std::min(experiment->gain_share() * repairable_share, largest_share);
}

Finding finding_of(const Workload& work, const Suspect& suspect) {
  Finding finding{.cause = suspect.cause,
                  .gain_share = std::min({suspect.estimated_share, suspect.largest_share, 1.0}),
                  .evidence = suspect.evidence,
                  .source = source_of(work.metrics(), *suspect.worst)};
  if (suspect.experiment) {
    attach(work.experiment(suspect.experiment->subject), suspect.repairable_share,
           suspect.largest_share, finding);
  }
  return finding;
}

/// More SMs help only if those in use are nearly saturated, or wait for memory.
double use_for_more_sms(const Workload& work, const Explanation& explanation) {
  if (explanation.has_mma) return 1;
  const double saturation = (work.pipes().front().share - 0.5) / 0.4;
  return std::min(std::max(saturation, global_memory_share(work)), 1.0);
}

/// Busy tensor cores lower the chip's clock, so part of a gain in cycles is lost again. The clock
/// is taken to go on falling as it did from a light load to this kernel's.
double at_lower_clock(const Workload& work, double busy_share, double gain_share) {
  const double light_megahertz = work.metrics().peaks.sm_megahertz;
  const double clock = light_megahertz > 0 ? work.trace().sm_megahertz / light_megahertz : 1;
  if (busy_share < 0.2 || clock <= 0.5 || clock >= 1 || gain_share >= 1) return gain_share;
  const double busier_share = std::min(busy_share / (1 - gain_share), 1.0);
  const double lower_clock = std::max(1 - (1 - clock) * busier_share / busy_share, 0.75 * clock);
  return 1 - (1 - gain_share) * clock / lower_clock;
}

std::vector<Finding> revise_phase_findings(const Workload& work, const Explanation& explanation,
                                           std::vector<Finding> findings) {
  // The probes' overhead is no lost time of the kernel's own.
  const double busy = explanation.busy_share();
  const double own_busy =
      std::min(busy * (1 + std::max(work.trace().overhead_percent.value_or(0), 0.0) / 100), 1.0);
  for (Finding& each : findings) {
    if (each.phase != nullptr && busy < 1) each.gain_share *= (1 - own_busy) / (1 - busy);
    // A wait that follows all of the work cannot have kept the clock up during it.
    if (each.cause != Cause::last_wait) {
      each.gain_share = at_lower_clock(work, own_busy, each.gain_share);
    }
    if (each.cause == Cause::small_grid) each.gain_share *= use_for_more_sms(work, explanation);
    // Removed work also saves its power, and work that is merely hidden does not.
    if (each.phase != nullptr) {
      attach(work.experiment(name_of(each.cause)), 1, each.gain_share, each);
    }
    look_into_phase(work, explanation, each);
  }
  const bool is_disturbed = has_high_overhead(work.trace());
  std::erase_if(findings, [&](const Finding& each) {
    if (each.cause == Cause::dependency_wait) return false;
    if (each.cause == Cause::block_gaps) return is_disturbed;
    return each.phase != nullptr &&
           (!explanation.has_mma || (is_disturbed && each.experiment == nullptr));
  });
  return findings;
}

/// These only say where a pipeline's time goes.
bool is_general(Cause cause) {
  return cause == Cause::mma_gaps || cause == Cause::math || cause == Cause::memory;
}

bool is_explained(const Finding& general, double distance, double fault_share) {
  return fault_share >=
         (general.experiment != nullptr ? explaining_share : explaining_share_of_estimate) *
             std::min(general.gain_share, distance);
}

/// A pipeline elects one thread to issue its loads, and its phases account for its barriers.
bool is_normal_in_pipeline(Cause cause) {
  return cause == Cause::serial_section || cause == Cause::barrier || cause == Cause::divergence ||
         cause == Cause::saturated_pipe;
}

/// While warps wait for their loads, faster work between the waits only makes those longer. And
/// where most SMs wait for a straggler, the mean use of memory and pipes says nothing of latency.
bool accounts_for_idle_units(const Finding& finding) {
  constexpr double most_of_the_time = 0.5;
  return finding.cause == Cause::few_stages || finding.cause == Cause::late_release ||
         finding.cause == Cause::slow_producer ||
         (finding.cause == Cause::imbalance && finding.gain_share > most_of_the_time);
}

/// Keeps the largest finding of each cause. Findings that the limit cuts keep their order.
void keep_within(double distance, std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, std::greater(), &Finding::gain_share);
  std::vector<Finding> kept;
  for (Finding& each : findings) {
    each.gain_share = std::min(each.gain_share, distance);
    if (std::ranges::count(kept, each.cause, &Finding::cause) == 0) kept.push_back(std::move(each));
  }
  findings = std::move(kept);
}

/// It comes first, unless an experiment found much to gain inside the kernel.
void add_short_kernel(const Workload& work, double distance, std::vector<Finding>& findings) {
  constexpr double much_share = 0.2;
  const bool follows = !findings.empty() && findings.front().experiment != nullptr &&
                       findings.front().gain_share >= much_share;
  Finding finding{.cause = Cause::short_kernel,
                  .gain_share = follows ? findings.front().gain_share : distance,
                  .evidence = fmt::format("it takes {:.1f} us, and an empty kernel {:.1f} us",
                                          work.metrics().microseconds,
                                          work.metrics().peaks.launch_microseconds)};
  findings.insert(findings.begin() + (follows ? 1 : 0), std::move(finding));
}

}  // namespace

std::vector<Finding> revise_with_metrics(const Explanation& explanation,
                                         std::vector<Finding> from_phases) {
  const Workload work(*explanation.trace);
  const Limit limit = explanation.limit.value_or(Limit{});
  const double distance = 1 - limit.share_of_peak;
  std::vector<Finding> findings = revise_phase_findings(work, explanation, std::move(from_phases));
  const bool is_pipeline =
      explanation.has_mma &&
      std::ranges::any_of(findings, [](const Finding& each) { return each.phase != nullptr; });

  double explained = 0;
  for (const Finding& each : findings) {
    if (accounts_for_idle_units(each)) explained = std::max(explained, each.gain_share);
  }
  for (const Suspect& suspect : find_faults(work)) {
    if (is_pipeline && is_normal_in_pipeline(suspect.cause)) continue;
    findings.push_back(finding_of(work, suspect));
    explained = std::max(explained, findings.back().gain_share);
  }
  std::erase_if(findings, [&](const Finding& each) {
    return is_general(each.cause) && is_explained(each, distance, explained);
  });
  if (!is_pipeline && !limit.is_reached()) {
    for (const Suspect& suspect : find_general_suspects(work)) {
      const Finding finding = finding_of(work, suspect);
      if (is_explained(finding, distance, explained)) continue;
      findings.push_back(finding);
      if (finding.cause == Cause::narrow_access) {
        explained = std::max(explained, finding.gain_share);
      }
    }
  }
  // What is left at the limit is too little for an estimate to place.
  std::erase_if(findings, [&](const Finding& each) {
    return limit.is_reached() && each.experiment == nullptr;
  });
  keep_within(distance, findings);
  if (limit.kind == LimitKind::launch && limit.share_of_peak >= least_launch_share) {
    add_short_kernel(work, distance, findings);
  }
  return findings;
}

}  // namespace tuner::tracer
