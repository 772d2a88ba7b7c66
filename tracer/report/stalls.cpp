#include "tracer/report/stalls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tracer/pipeline/stages.hpp"

namespace tuner::tracer {
namespace {

constexpr double least_percent_shown = 0.5;
constexpr const char* idle_sm = "idle_sm";

struct StallColumn {
  std::string name;
  bool is_timed = true;  ///< Otherwise its times are the probed launches', and only give shares.
  double microseconds = 0;
  std::map<std::string, double> microseconds_by_cause{};
};

}  // namespace

std::vector<std::string> time_categories() {
  const auto kinds = names(PhaseKind{});
  std::vector<std::string> causes(kinds.begin(), kinds.end());
  causes.emplace_back(idle_sm);
  return causes;
}

std::map<std::string, double> stall_shares(const Trace& trace) {
  const RoleTimes* role = pacing_role(trace);
  if (role == nullptr) return {};
  std::map<std::string, double> shares{{idle_sm, trace.idle_sm_share}};
  for (const PhaseTimes& phase : role->phases) {
    shares[name_of(phase.kind)] += (1 - trace.idle_sm_share) *
                                   static_cast<double>(phase.total_cycles) /
                                   static_cast<double>(role->total_cycles);
  }
  return shares;
}

std::string compare_stalls(const std::vector<NamedTrace>& traces) {
  std::vector<StallColumn> columns;
  for (const auto& [name, trace] : traces) {
    if (columns.empty() || columns.back().name != name) columns.push_back({name});
    StallColumn& column = columns.back();
    const double microseconds =
        trace->microseconds.value_or(std::max(static_cast<double>(trace->span_ns), 1.0) / 1e3);
    column.is_timed = column.is_timed && trace->microseconds;
    column.microseconds += microseconds;
    for (const auto& [cause, share] : stall_shares(*trace)) {
      column.microseconds_by_cause[cause] += share * microseconds;
    }
  }
  std::string text = fmt::format("  {:<14}", "time by cause");
  for (const StallColumn& column : columns) text += fmt::format(" {:>20}", column.name);
  text += '\n';
  for (const std::string& cause : time_categories()) {
    std::string row = fmt::format("  {:<14}", cause);
    bool matters = false;
    for (StallColumn& column : columns) {
      const double microseconds = column.microseconds_by_cause[cause];
      const double percent = 100 * microseconds / column.microseconds;
      row += fmt::format(" {:>13} {:5.1f}%",
                         column.is_timed ? fmt::format("{:.1f} us", microseconds) : "", percent);
      matters = matters || percent >= least_percent_shown;
    }
    if (matters) text += row + '\n';
  }
  return text;
}

}  // namespace tuner::tracer
