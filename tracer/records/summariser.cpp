#include "tracer/records/summariser.hpp"

#include <algorithm>

namespace tuner::tracer {
namespace {

constexpr std::uint32_t quantile_steps = 20;

constexpr auto place_of = [](const auto& warp) { return std::pair(warp.block, warp.warp); };

}  // namespace

Summariser::Summariser(const ProbeTable& table, const RingLayout& rings, std::uint32_t tick_ns,
                       const Retention& retention, const std::set<std::uint32_t>& kept_blocks,
                       TensorMaps& maps)
    : table_(table),
      rings_(rings),
      retention_(retention),
      kept_blocks_(kept_blocks),
      maps_(maps),
      reader_(table, rings.ring_bytes, tick_ns) {
  for (const Phase& phase : table.phases) {
    issued_by_phase_.push_back(issued_by(phase));
    specialised_ = specialised_ || phase.issues_mma;
  }
  trace_.accesses.resize(table.accesses.size());
  for (const auto& [offset, name] : table.values) trace_.values.push_back({offset, name});
}

void Summariser::add_warp(std::uint64_t warp, Words ring) {
  const WarpHistory* history = reader_.read(ring);
  if (history == nullptr) {
    ++trace_.lost_records;
    return;
  }
  trace_.records += history->records;
  trace_.lost_records += history->lost_records;
  trace_.unmatched_stamps += history->unmatched_stamps;
  const Role role = role_of(*history);
  RoleTotals& totals = totals_of(role);
  ++totals.warps;
  std::uint64_t cycles = 0;
  for (const Interval& interval : history->intervals) {
    totals.phases[interval.phase].add(interval.cycles);
    cycles += interval.cycles;
  }
  if (history->lost_records + history->unmatched_stamps == 0) {
    timed_cycles_ += static_cast<double>(cycles);
    timed_ns_ += static_cast<double>(history->exit_ns - history->entry_ns);
  }
  const auto block = static_cast<std::uint32_t>(warp / rings_.shape.warps_per_block());
  note_block(block, *history);
  const bool is_kept = block < retention_.blocks || kept_blocks_.contains(block);
  if (is_kept) keep(warp, role, *history);
  WarpTimes* kept = is_kept ? &trace_.warps.back() : nullptr;
  add_accesses(*history, kept);
  add_values(*history, kept);
}

Role Summariser::role_of(const WarpHistory& history) const {
  IssuedOps issued = 0;
  for (const Interval& interval : history.intervals) issued |= issued_by_phase_[interval.phase];
  return role_with(issued, specialised_);
}

Summariser::RoleTotals& Summariser::totals_of(Role role) {
  RoleTotals& totals = roles_[role];
  totals.phases.resize(table_.phases.size());
  return totals;
}

void Summariser::note_block(std::uint32_t block, const WarpHistory& history) {
  std::vector<BlockTimes>& blocks = trace_.block_times;
  if (blocks.empty() || blocks.back().block != block) {
    blocks.push_back({block, history.sm, {history.entry_ns, history.exit_ns}});
  }
  blocks.back().steps += history.intervals.size();
  Span& span = blocks.back().span;
  span.start_ns = std::min(span.start_ns, history.entry_ns);
  span.end_ns = std::max(span.end_ns, history.exit_ns);
}

void Summariser::keep(std::uint64_t warp, Role role, const WarpHistory& history) {
  const std::uint32_t warps_per_block = rings_.shape.warps_per_block();
  WarpTimes& kept =
      trace_.warps.emplace_back(WarpTimes{static_cast<std::uint32_t>(warp / warps_per_block),
                                          static_cast<std::uint32_t>(warp % warps_per_block),
                                          history.sm,
                                          role,
                                          {history.entry_ns, history.exit_ns}});
  kept.cut = history.intervals.size() > retention_.steps_in_warp;
  const auto intervals = std::span(history.intervals)
                             .first(kept.cut ? retention_.steps_in_warp : history.intervals.size());
  kept.phases.reserve(intervals.size());
  kept.cycles.reserve(intervals.size());
  kept.start_clock = history.entry_clock;
  steps_before_ = {0};
  for (std::uint32_t clock = kept.start_clock; const Interval& interval : intervals) {
    if (const std::uint32_t missing = interval.end_clock - interval.cycles - clock) {
      kept.phases.push_back(WarpTimes::gap);
      kept.cycles.push_back(missing);
    }
    kept.phases.push_back(static_cast<std::int32_t>(interval.phase));
    kept.cycles.push_back(interval.cycles);
    steps_before_.push_back(static_cast<std::uint32_t>(kept.cycles.size()));
    clock = interval.end_clock;
  }
}

void Summariser::add_accesses(const WarpHistory& history, WarpTimes* kept) {
  Access access;
  for (const AccessRecord& capture : history.captures) {
    const std::uint32_t site = capture.site;
    const auto& form = table_.accesses[site];
    if (!form || !decode_access(form->shape, capture.record,
                                {table_, maps_, history.parameters_address}, access)) {
      continue;
    }
    const TensorMap* map = access.tensor_map ? &maps_.at(*access.tensor_map) : nullptr;
    add_access(trace_.accesses[site], access);
    sectors_[form->shape.direction].add(access, map);
    if (kept == nullptr || capture.step >= steps_before_.size()) continue;
    access.offset = table_.site_offsets[site];
    access.step = steps_before_[capture.step];
    kept->accesses.push_back(compacted(access));
  }
}

void Summariser::add_values(const WarpHistory& history, const WarpTimes* kept) {
  for (const ValueRecord& record : history.values) {
    RegisterValues& all = trace_.values[record.form];
    const auto value = static_cast<std::int32_t>(record.value);
    ++all.passes;
    all.lowest = std::min(all.lowest, value);
    all.highest = std::max(all.highest, value);
    if (kept == nullptr) continue;
    if (all.warps.empty() || place_of(all.warps.back()) != std::pair(kept->block, kept->warp)) {
      all.warps.push_back({kept->block, kept->warp});
    }
    WarpValues& own = all.warps.back();
    if (own.values.size() == retention_.steps_in_warp) continue;
    own.cycles.push_back(record.clock - history.entry_clock);
    own.values.push_back(value);
  }
}

void Summariser::merge(Summariser other) {
  Trace& more = other.trace_;
  trace_.records += more.records;
  trace_.lost_records += more.lost_records;
  trace_.unmatched_stamps += more.unmatched_stamps;
  std::ranges::copy(more.block_times, std::back_inserter(trace_.block_times));
  std::ranges::move(more.warps, std::back_inserter(trace_.warps));
  for (std::size_t site = 0; site < more.accesses.size(); ++site) {
    add_totals(trace_.accesses[site], more.accesses[site]);
  }
  for (std::size_t form = 0; form < more.values.size(); ++form) {
    RegisterValues& ours = trace_.values[form];
    ours.passes += more.values[form].passes;
    ours.lowest = std::min(ours.lowest, more.values[form].lowest);
    ours.highest = std::max(ours.highest, more.values[form].highest);
    std::ranges::move(more.values[form].warps, std::back_inserter(ours.warps));
  }
  for (const auto& [direction, sectors] : other.sectors_) sectors_[direction].add(sectors);
  timed_cycles_ += other.timed_cycles_;
  timed_ns_ += other.timed_ns_;
  for (const auto& [role, theirs] : other.roles_) {
    RoleTotals& ours = totals_of(role);
    ours.warps += theirs.warps;
    for (std::size_t phase = 0; phase < ours.phases.size(); ++phase) {
      ours.phases[phase].add(theirs.phases[phase]);
    }
  }
}

RoleTimes Summariser::times_of(Role role, const RoleTotals& totals) const {
  RoleTimes times{.name = role, .warps = totals.warps, .total_cycles = 0, .phases = {}};
  for (std::size_t index = 0; index < totals.phases.size(); ++index) {
    const Histogram& cycles = totals.phases[index];
    if (cycles.count() == 0) continue;
    const Phase& phase = table_.phases[index];
    times.total_cycles += cycles.total();
    times.phases.push_back({.name = phase.name,
                            .kind = phase.kind,
                            .from_offset = table_.site_offsets[phase.from_site],
                            .to_offset = table_.site_offsets[phase.to_site],
                            .count = cycles.count(),
                            .total_cycles = cycles.total(),
                            .median_cycles = cycles.quantile(0.5),
                            .p95_cycles = cycles.quantile(0.95),
                            .max_cycles = cycles.max(),
                            .quantile_cycles = cycles.quantiles(quantile_steps),
                            .facts = phase.facts});
  }
  return times;
}

void Summariser::number_phases_by_role() {
  for (const auto& [role, totals] : roles_) {
    std::vector<std::int32_t> numbers;
    numbers.reserve(totals.phases.size());
    for (std::int32_t next = 0; const Histogram& cycles : totals.phases) {
      numbers.push_back(cycles.count() == 0 ? WarpTimes::gap : next++);
    }
    for (WarpTimes& warp : trace_.warps) {
      if (warp.role != role) continue;
      for (std::int32_t& phase : warp.phases) {
        if (phase != WarpTimes::gap) phase = numbers[static_cast<std::size_t>(phase)];
      }
    }
  }
}

Trace Summariser::finish() && {
  number_phases_by_role();
  constexpr double fastest_gigahertz = 100;  // A wild store can put anything into a record.
  if (timed_cycles_ < fastest_gigahertz * timed_ns_) {
    trace_.sm_megahertz = 1000 * timed_cycles_ / timed_ns_;
  }
  for (const auto& [direction, sectors] : sectors_) {
    trace_.footprints.push_back({direction, sectors.bytes(), sectors.is_whole()});
  }
  for (const auto& [role, totals] : roles_) trace_.roles.push_back(times_of(role, totals));
  for (std::size_t site = 0; site < table_.accesses.size(); ++site) {
    const auto& form = table_.accesses[site];
    if (!form) continue;
    AccessTotals& totals = trace_.accesses[site];
    totals.offset = table_.site_offsets[site];
    totals.instruction = form->instruction;
    totals.direction = form->shape.direction;
  }
  std::erase_if(trace_.accesses, [](const AccessTotals& totals) { return totals.count == 0; });
  trace_.tensor_maps = maps_.all();
  std::ranges::sort(trace_.warps, {}, place_of);
  for (RegisterValues& each : trace_.values) std::ranges::sort(each.warps, {}, place_of);
  std::ranges::sort(trace_.block_times, {}, &BlockTimes::block);
  return std::move(trace_);
}

}  // namespace tuner::tracer
