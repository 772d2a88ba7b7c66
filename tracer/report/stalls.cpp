#include "tracer/report/stalls.hpp"

#include <fmt/core.h>

#include "tracer/pipeline/stages.hpp"

namespace tuner::tracer {
namespace {

constexpr double least_percent_shown = 0.5;
constexpr const char* idle_sm = "idle_sm";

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
  std::string text = fmt::format("  {:<14}", "time by cause");
  std::vector<std::map<std::string, double>> columns;
  for (const NamedTrace& named : traces) {
    text += fmt::format(" {:>20}", named.name);
    columns.push_back(stall_shares(*named.trace));
  }
  text += '\n';
  for (const std::string& cause : time_categories()) {
    std::string row = fmt::format("  {:<14}", cause);
    bool matters = false;
    for (std::size_t column = 0; column < traces.size(); ++column) {
      const double share = columns[column][cause];
      const auto microseconds = traces[column].trace->microseconds;
      row += fmt::format(" {:>13} {:5.1f}%",
                         microseconds ? fmt::format("{:.1f} us", share * *microseconds) : "",
                         100 * share);
      matters = matters || 100 * share >= least_percent_shown;
    }
    if (matters) text += row + '\n';
  }
  return text;
}

}  // namespace tuner::tracer
