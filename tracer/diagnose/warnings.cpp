#include "tracer/diagnose/warnings.hpp"

#include <fmt/core.h>

#include <cmath>

#include "tracer/diagnose/stages.hpp"

namespace tuner::tracer {
namespace {

constexpr double most_lost_share = 0.25;
constexpr double most_overhead_percent = 15;

double lost_share(const Trace& trace) {
  const auto lost = static_cast<double>(trace.lost_records);
  return lost > 0 ? lost / (lost + static_cast<double>(trace.records)) : 0;
}

}  // namespace

bool has_lost_too_much(const Trace& trace) { return lost_share(trace) > most_lost_share; }

bool has_high_overhead(const Trace& trace) {
  return trace.overhead_percent.value_or(0) > most_overhead_percent;
}

std::vector<std::string> find_warnings(const Trace& trace) {
  std::vector<std::string> warnings;
  const char* remainder =
      trace.metrics ? "; the findings rest on counts and experiments instead" : "";
  if (has_lost_too_much(trace) && trace.metrics) {
    warnings.push_back(
        fmt::format("{:.0f}% of the records were lost, so the phases' shares are unknown{}",
                    100 * lost_share(trace), remainder));
  } else if (has_lost_too_much(trace)) {
    warnings.push_back(fmt::format(
        "{:.0f}% of the records were lost, so the cause of the time inside blocks is unknown. "
        "Trace a smaller launch, or raise --buffer-mib",
        100 * lost_share(trace)));
  }
  if (has_high_overhead(trace)) {
    warnings.push_back(
        fmt::format("the probes slowed this kernel by {:.0f}%, so its phases' shares are rough{}",
                    trace.overhead_percent.value_or(0), remainder));
  }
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
