#include "tracer/causes/line_costs.hpp"

#include <algorithm>

#include "tracer/causes/workload.hpp"

namespace tuner::tracer {

std::vector<LineCost> find_line_costs(const Trace& trace) {
  if (!trace.metrics) return {};
  const Metrics& metrics = *trace.metrics;
  const Workload work(trace);
  const StallSamples& samples = work.samples();
  std::vector<LineCost> costs(metrics.lines.size());
  double total = 0;
  for (const InstructionCounts& row : metrics.instructions) {
    // While an SM is busy with an instruction, all its warps wait their turn.
    const double cost =
        samples.empty() ? work.latency_cycles(row) + work.busy_cycles(row) * work.resident_warps()
                        : samples.share_at(row);
    total += cost;
    if (row.line == InstructionCounts::no_line) continue;
    const auto index = static_cast<std::size_t>(row.line);
    costs[index].source = &metrics.lines[index];
    costs[index].share += cost;
    costs[index].instructions += row.executions;
  }
  std::erase_if(costs, [](const LineCost& cost) { return cost.source == nullptr; });
  for (LineCost& cost : costs) cost.share = total > 0 ? cost.share / total : 0;
  return costs;
}

}  // namespace tuner::tracer
