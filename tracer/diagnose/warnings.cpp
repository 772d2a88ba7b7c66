#include "tracer/diagnose/warnings.hpp"

#include <fmt/core.h>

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

std::vector<std::string> find_warnings(const Trace& trace) {
  std::vector<std::string> warnings;
  if (has_lost_too_much(trace)) {
    warnings.push_back(fmt::format(
        "{:.0f}% of the records were lost, so the cause of the time inside blocks is unknown. "
        "Trace a smaller launch, or raise --buffer-mib",
        100 * lost_share(trace)));
  }
  if (trace.overhead_percent.value_or(0) > most_overhead_percent) {
    warnings.push_back(
        fmt::format("the probes slowed this kernel by {:.0f}%, so its shares and gains are rough",
                    trace.overhead_percent.value_or(0)));
  }
  if (trace.output_identical == false) {
    warnings.emplace_back("the output differed with probes, or it varies from run to run");
  }
  return warnings;
}

}  // namespace tuner::tracer
