#include "tracer/diagnose/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tracer/pipeline/stages.hpp"

namespace tuner::tracer {
namespace {

constexpr double most_lost_share = 0.25;
constexpr double most_overhead_percent = 15;
constexpr double distorting_overhead_percent = 30;

double lost_share(const Trace& trace) {
  const auto lost = static_cast<double>(trace.lost_records);
  return lost > 0 ? lost / (lost + static_cast<double>(trace.records)) : 0;
}

bool has_lost_too_much(const Trace& trace) { return lost_share(trace) > most_lost_share; }

/// A sample keeps the launch's overhead low, but its own blocks pay for all their probes.
double distortion_percent(const Trace& trace) {
  return std::max(trace.overhead_percent.value_or(0),
                  trace.block_sample ? trace.block_sample->slowdown_percent : 0);
}

void add_probe_warnings(const Explanation& explanation, std::vector<std::string>& warnings) {
  const Trace& trace = *explanation.trace;
  const bool is_counted = explanation.limit.has_value();
  const std::string unknown = "the cause of the time inside blocks is unknown";
  const std::string counted = "the findings rest on counts and experiments, not on the phases";
  if (has_lost_too_much(trace)) {
    warnings.push_back(fmt::format(
        "{:.0f}% of the records were lost, so {}", 100 * lost_share(trace),
        is_counted ? counted : unknown + ". Trace a smaller launch, or raise --buffer-mib"));
  }
  // The addresses that `memory` probes record hold however slow the block was.
  const bool samples_addresses = trace.block_sample && trace.probes == ProbeKind::memory;
  if (has_high_overhead(trace) && !samples_addresses) {
    const std::string uncounted =
        can_blame_phases(explanation) ? "its shares and gains are rough" : unknown;
    warnings.push_back(fmt::format("the probes slowed {} by {:.0f}%, so {}",
                                   trace.block_sample ? "the sampled blocks" : "this kernel",
                                   distortion_percent(trace), is_counted ? counted : uncounted));
  }
  if (!is_counted && trace.probes == ProbeKind::pipeline && mma_kind_of(trace) == MmaKind::none &&
      can_blame_phases(explanation)) {
    warnings.emplace_back(
        "without counts, the findings say only where the time goes. Its cause, and what a repair "
        "could gain, are unknown");
  }
}

}  // namespace

bool has_high_overhead(const Trace& trace) {
  return distortion_percent(trace) > most_overhead_percent;
}

bool can_blame_phases(const Explanation& explanation) {
  const Trace& trace = *explanation.trace;
  const bool is_distorted = distortion_percent(trace) > distorting_overhead_percent;
  return !has_lost_too_much(trace) && (!is_distorted || explanation.limit);
}

std::vector<std::string> find_warnings(const Explanation& explanation) {
  const Trace& trace = *explanation.trace;
  std::vector<std::string> warnings;
  add_probe_warnings(explanation, warnings);
  if (trace.metrics && trace.metrics->left_out > 0) {
    warnings.push_back(
        fmt::format("{} basic blocks, accesses or calls could not take a counting probe, so the "
                    "counts are too low",
                    trace.metrics->left_out));
  }
  if (trace.metrics && trace.microseconds &&
      std::abs(*trace.microseconds - trace.metrics->microseconds) >
          0.25 * *trace.microseconds + 4) {
    warnings.push_back(
        fmt::format("alone and with warm caches, it takes {:.1f} us; the limit and the experiments "
                    "refer to that",
                    trace.metrics->microseconds));
  }
  if (mma_kind_of(trace) == MmaKind::tensor_memory) warnings.emplace_back(tensor_memory_notice);
  if (trace.output_identical == false) {
    warnings.emplace_back("the output differed with probes, or it varies from run to run");
  }
  return warnings;
}

}  // namespace tuner::tracer
