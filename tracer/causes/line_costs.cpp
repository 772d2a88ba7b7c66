#include "tracer/causes/line_costs.hpp"

#include <algorithm>
#include <map>

#include "tracer/causes/workload.hpp"

namespace tuner::tracer {

std::vector<LineCost> find_line_costs(const Trace& trace) {
  constexpr std::uint64_t fewest_samples = 200;
  if (!trace.metrics) return {};
  const Metrics& metrics = *trace.metrics;
  const Workload work(trace);
  std::map<std::uint32_t, std::uint64_t> samples;
  std::uint64_t all_samples = 0;
  for (const StallCount& count : trace.sampling.counts) {
    samples[count.offset] += count.samples;
    all_samples += count.samples;
  }

  std::vector<LineCost> costs(metrics.lines.size());
  double total = 0;
  for (const InstructionCounts& row : metrics.instructions) {
    // While an SM is busy with an instruction, all its warps wait their turn.
    const double cost =
        all_samples >= fewest_samples
            ? static_cast<double>(samples[row.offset])
            : work.latency_cycles(row) + work.busy_cycles(row) * work.resident_warps();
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
