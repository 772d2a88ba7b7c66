#include "tracer/records/timeline.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <queue>

namespace tuner::tracer {
namespace {

/// The global timer is coarse, so a block can seem to start before its predecessor ended.
constexpr std::uint64_t timer_step_ns = 64;

double life_of(const BlockTimes* block) {
  return static_cast<double>(block->span.end_ns - block->span.start_ns);
}

/// One SM's blocks, sorted by start time.
using SmBlocks = std::vector<const BlockTimes*>;

void add_sm(Schedule& schedule, const SmBlocks& blocks, std::uint64_t span_ns) {
  const auto share = [&](std::uint64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / static_cast<double>(span_ns) / schedule.sms;
  };
  std::uint64_t covered = blocks.front()->span.start_ns;
  schedule.lead_share += share(covered);
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> ends;
  for (const BlockTimes* block : blocks) {
    const Span span = block->span;
    schedule.gap_share += share(std::max(covered, span.start_ns) - covered);
    covered = std::max(covered, span.end_ns);
    while (!ends.empty() && ends.top() <= span.start_ns + timer_step_ns) ends.pop();
    ends.push(span.end_ns);
    schedule.most_resident =
        std::max(schedule.most_resident, static_cast<std::uint32_t>(ends.size()));
  }
  schedule.tail_share += share(span_ns - covered);
}

double life_correlation(const std::map<std::uint32_t, SmBlocks>& by_sm, double mean) {
  double together = 0;
  double spread = 0;
  for (const auto& [sm, blocks] : by_sm) {
    for (std::size_t next = 1; next < blocks.size(); ++next) {
      const double one = life_of(blocks[next - 1]) - mean;
      const double other = life_of(blocks[next]) - mean;
      together += one * other;
      spread += (one * one + other * other) / 2;
    }
  }
  return spread > 0 ? together / spread : 0;
}

Schedule schedule_of(const Trace& trace, std::uint32_t sm_count) {
  std::map<std::uint32_t, SmBlocks> by_sm;
  std::vector<std::uint64_t> lives;
  double all_lives = 0;
  double all_steps = 0;
  Schedule schedule;
  for (const BlockTimes& block : trace.block_times) {
    by_sm[block.sm].push_back(&block);
    lives.push_back(block.span.end_ns - block.span.start_ns);
    all_lives += life_of(&block);
    all_steps += static_cast<double>(block.steps);
    if (block.span.end_ns == trace.span_ns) schedule.last_life_ns = lives.back();
  }
  schedule.sms_used = static_cast<std::uint32_t>(by_sm.size());
  schedule.sms = std::max(sm_count, schedule.sms_used);
  schedule.tail_share = 1 - static_cast<double>(schedule.sms_used) / schedule.sms;
  schedule.least_work = 1;
  for (auto& [sm, blocks] : by_sm) {
    std::ranges::sort(blocks, {}, [](const BlockTimes* block) { return block->span.start_ns; });
    add_sm(schedule, blocks, trace.span_ns);
    double work = 0;
    for (const BlockTimes* block : blocks) work += static_cast<double>(block->steps);
    work *= schedule.sms_used / std::max(all_steps, 1.0);
    schedule.most_work = std::max(schedule.most_work, work);
    schedule.least_work = std::min(schedule.least_work, work);
  }
  schedule.life_correlation =
      life_correlation(by_sm, all_lives / static_cast<double>(lives.size()));
  std::ranges::sort(lives);
  for (std::size_t step = 0; step < Schedule::quantiles; ++step) {
    schedule.life_ns.push_back(lives[step * (lives.size() - 1) / (Schedule::quantiles - 1)]);
  }
  return schedule;
}

std::vector<SmLoad> loads_of(const std::vector<BlockTimes>& blocks) {
  std::map<std::uint32_t, SmLoad> by_sm;
  for (const BlockTimes& block : blocks) {
    SmLoad& load = by_sm.try_emplace(block.sm, SmLoad{block.sm}).first->second;
    ++load.blocks;
    load.steps += block.steps;
    load.life_ns += block.span.end_ns - block.span.start_ns;
    load.end_ns = std::max(load.end_ns, block.span.end_ns);
  }
  std::vector<SmLoad> loads;
  loads.reserve(by_sm.size());
  for (const auto& [sm, load] : by_sm) loads.push_back(load);
  return loads;
}

}  // namespace

void normalise_timeline(Trace& trace, std::uint32_t sm_count) {
  std::uint64_t origin = std::numeric_limits<std::uint64_t>::max();
  for (const BlockTimes& block : trace.block_times) {
    origin = std::min(origin, block.span.start_ns);
  }
  // A time beyond these limits can only come from a record that the kernel overwrote.
  const auto shift = [&](Span& span) {
    span.end_ns = std::min(span.end_ns - origin, Span::latest_ns);
    span.start_ns = std::min(span.start_ns - origin, span.end_ns);
  };
  for (WarpTimes& warp : trace.warps) shift(warp.span);
  for (BlockTimes& block : trace.block_times) {
    shift(block.span);
    trace.span_ns = std::max(trace.span_ns, block.span.end_ns);
  }
  if (trace.span_ns == 0) return;
  trace.sm_loads = loads_of(trace.block_times);
  // Only records that the kernel has overwritten name more SMs than there are.
  if (trace.sm_loads.size() > sm_count) trace.sm_loads.clear();
  const Schedule& schedule = trace.schedule.emplace(schedule_of(trace, sm_count));
  trace.idle_sm_share = schedule.lead_share + schedule.gap_share + schedule.tail_share;
}

}  // namespace tuner::tracer
