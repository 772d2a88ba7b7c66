#include "tracer/records/unsampled_blocks.hpp"

#include <algorithm>
#include <cmath>

#include "platform/medians.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t neighbours_each_side = 4;

double life_ticks(const BlockRecord& record) { return record.exit_time - record.entry_time; }

/// How long a sampled block would have lived without probes, to judge by the blocks around it.
std::optional<double> neighbours_life_ticks(std::span<const BlockRecord> records,
                                            std::size_t block) {
  double sum = 0;
  double count = 0;
  const std::size_t end = std::min(block + neighbours_each_side + 1, records.size());
  for (std::size_t at = block - std::min(block, neighbours_each_side); at < end; ++at) {
    if (!records[at].is_written()) continue;
    sum += life_ticks(records[at]);
    ++count;
  }
  return sum > 0 ? std::optional(sum / count) : std::nullopt;
}

/// Blocks start roughly in order, so each one's timer is extended from the start of the one before.
std::vector<BlockTimes> merge_blocks(const std::vector<BlockTimes>& sampled,
                                     std::span<const BlockRecord> records, std::uint32_t tick_ns) {
  std::vector<BlockTimes> all;
  all.reserve(records.size());
  std::uint64_t start = sampled.front().span.start_ns / tick_ns;
  auto next = sampled.begin();
  for (std::uint32_t block = 0; block < records.size(); ++block) {
    const BlockRecord& record = records[block];
    if (next != sampled.end() && next->block == block) {
      start = next->span.start_ns / tick_ns;
      all.push_back(*next++);
    } else if (record.is_written()) {
      start += static_cast<std::uint64_t>(
          static_cast<std::int32_t>(record.entry_time - static_cast<std::uint32_t>(start)));
      const std::uint64_t end = start + (record.exit_time - record.entry_time);
      all.push_back({block, record.sm, {start * tick_ns, end * tick_ns}});
    }
  }
  return all;
}

/// The other SMs idle while the launch waits for a slowed block, which is no fault of the kernel.
std::uint64_t delay_ns(const std::vector<BlockTimes>& all, std::span<const BlockRecord> records,
                       double slowdown) {
  std::uint64_t end_ns = 0;
  std::uint64_t unprobed_end_ns = 0;
  for (const auto& [block, sm, span, steps] : all) {
    const double factor = records[block].is_written() ? 1 : std::max(slowdown, 1.0);
    const auto life_ns = static_cast<double>(span.end_ns - span.start_ns);
    end_ns = std::max(end_ns, span.end_ns);
    unprobed_end_ns =
        std::max(unprobed_end_ns, span.start_ns + static_cast<std::uint64_t>(life_ns / factor));
  }
  return end_ns - std::min(unprobed_end_ns, end_ns);
}

template <class Count>
void scale_count(Count& count, double factor) {
  count = static_cast<Count>(std::llround(static_cast<double>(count) * factor));
}

void scale_totals(Trace& trace, double by_blocks, double by_work) {
  for (RoleTimes& role : trace.roles) {
    scale_count(role.warps, by_blocks);
    role.total_cycles = 0;
    for (PhaseTimes& phase : role.phases) {
      scale_count(phase.count, by_work);
      scale_count(phase.total_cycles, by_work);
      role.total_cycles += phase.total_cycles;
    }
  }
  for (AccessTotals& access : trace.accesses) {
    for (std::uint64_t* count :
         {&access.count, &access.undecoded, &access.bytes, &access.sectors}) {
      scale_count(*count, by_work);
    }
  }
  for (Footprint& footprint : trace.footprints) footprint.whole = false;
}

}  // namespace

void add_unsampled_blocks(Trace& trace, const BlockSample& sample,
                          std::span<const BlockRecord> records, std::uint32_t tick_ns) {
  const std::vector<BlockTimes> sampled = std::move(trace.block_times);
  trace.block_times.clear();
  if (sampled.empty()) return;
  trace.block_times = merge_blocks(sampled, records, tick_ns);

  Samples slowdowns;
  double sampled_ticks = 0;
  for (const BlockTimes& block : sampled) {
    const double own = static_cast<double>(block.span.end_ns - block.span.start_ns) / tick_ns;
    const auto unprobed = neighbours_life_ticks(records, block.block);
    if (unprobed) slowdowns.push_back(own / *unprobed);
    sampled_ticks += unprobed.value_or(own);
  }
  double all_ticks = sampled_ticks;
  for (const BlockRecord& record : records) all_ticks += life_ticks(record);

  // Equal blocks from all over the grid give exact counts. Otherwise a block's life is the measure
  // of its work.
  const auto [least, most] = std::ranges::minmax(sampled, {}, &BlockTimes::steps);
  const double by_blocks =
      static_cast<double>(trace.block_times.size()) / static_cast<double>(sampled.size());
  const bool are_equal = least.steps == most.steps && sample.last_block == 0;
  const double by_work = are_equal || sampled_ticks <= 0 ? by_blocks : all_ticks / sampled_ticks;
  scale_totals(trace, by_blocks, by_work);
  const double slowdown = slowdowns.empty() ? 1 : median(slowdowns);
  trace.block_sample = {.blocks = sampled.size(),
                        .scale = by_work,
                        .slowdown_percent = 100 * (slowdown - 1),
                        .delay_ns = delay_ns(trace.block_times, records, slowdown)};
}

void fit_sample_to_counts(Trace& trace) {
  // A larger factor would mean that the phases' flops are wrong, as with MMAs behind a branch.
  constexpr double largest_factor = 1.5;
  const double in_phases = trace.mma_flops_in_phases();
  if (!trace.block_sample || !trace.metrics || trace.metrics->left_out > 0 || in_phases <= 0) {
    return;
  }
  double counted = 0;
  for (const InstructionCounts& row : trace.metrics->instructions) {
    counted += static_cast<double>(row.executions) * row.mma_flops;
  }
  const double factor = counted / in_phases;
  if (factor > largest_factor || factor * largest_factor < 1) return;
  trace.block_sample->scale *= factor;
  scale_totals(trace, 1, factor);
}

}  // namespace tuner::tracer
