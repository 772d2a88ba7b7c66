#include "tracer/trace/summariser.hpp"

#include <algorithm>

namespace tuner::tracer {
namespace {

constexpr std::size_t sample_intervals = 200;

/// The SM clock's low word can wrap inside any launch. Differences are right within 2^31 cycles.
std::int64_t cycles_between(std::uint32_t earlier, std::uint32_t later) {
  return static_cast<std::int32_t>(later - earlier);
}

}  // namespace

Summariser::Summariser(const ProbeTable& table, const RingLayout& rings, std::uint32_t sm_count)
    : table_(table), rings_(rings), sm_count_(sm_count), phases_from_(table.site_offsets.size()) {
  for (std::uint32_t index = 0; index < table.phases.size(); ++index) {
    const Phase& phase = table.phases[index];
    phases_from_[phase.from_site].push_back(index);
    specialised_ = specialised_ || phase.kind == PhaseKind::tensor_issue;
  }
}

const std::vector<std::uint32_t>* Summariser::sites_of(const Record& record) const {
  const bool known = record.tag != 0 && record.tag <= table_.record_sites.size();
  return known ? &table_.record_sites[record.tag - 1] : nullptr;
}

void Summariser::add_warp(std::span<const Record> ring) {
  const std::uint32_t warp = next_warp_++;
  if (ring.empty() || sites_of(ring.front()) == nullptr) {
    ++trace_.lost_records;
    return;
  }
  read_intervals(ring);
  const Role role = role_of_intervals();
  RoleTotals& totals = roles_[role];
  ++totals.warps;
  totals.phases.resize(table_.phases.size());
  for (const Interval& interval : intervals_) totals.phases[interval.phase].add(interval.cycles);
  if (intervals_.empty()) return;
  note_residence(warp / rings_.warps_per_block, ring.front());
  if (warp < rings_.warps_per_block) keep_sample(warp, role);
}

void Summariser::read_intervals(std::span<const Record> ring) {
  intervals_.clear();
  last_site_ = no_site;
  const Record& exit = ring.front();
  const std::uint32_t slots = rings_.ring_bytes / sizeof(Record);
  const std::uint32_t end = exit.words[Record::exit_bytes_written] / sizeof(Record);
  const std::uint32_t oldest = end > slots ? end - slots : 1;
  trace_.lost_records += oldest - 1;
  for (std::uint32_t number = oldest; number < end; ++number) {
    // In a ring that wrapped, the exit record took the place of another.
    const std::uint32_t slot = number & (slots - 1);
    const auto* sites = slot != 0 && slot < ring.size() ? sites_of(ring[slot]) : nullptr;
    if (sites == nullptr) {
      ++trace_.lost_records;
      last_site_ = no_site;
      continue;
    }
    ++trace_.records;
    for (std::size_t word = 0; word < sites->size(); ++word) {
      stamp((*sites)[word], ring[slot].words.at(word));
    }
  }
  ++trace_.records;
  stamp(sites_of(exit)->front(), exit.words[Record::exit_clock]);
}

void Summariser::stamp(std::uint32_t site, std::uint32_t clock) {
  if (last_site_ != no_site) {
    const std::vector<std::uint32_t>& ways = phases_from_[last_site_];
    const auto way = std::ranges::find(
        ways, site, [&](std::uint32_t phase) { return table_.phases[phase].to_site; });
    if (way != ways.end() && cycles_between(last_clock_, clock) >= 0) {
      intervals_.push_back({*way, clock, clock - last_clock_});
    } else {
      ++trace_.unmatched_stamps;
    }
  }
  last_site_ = site;
  last_clock_ = clock;
}

Role Summariser::role_of_intervals() const {
  const auto ran = [&](PhaseKind kind) {
    return std::ranges::any_of(intervals_, [&](const Interval& interval) {
      return table_.phases[interval.phase].kind == kind;
    });
  };
  const bool loads = ran(PhaseKind::load_issue);
  if (ran(PhaseKind::tensor_issue)) return loads ? Role::worker : Role::consumer;
  if (!specialised_) return Role::worker;
  return loads ? Role::producer : Role::helper;
}

void Summariser::note_residence(std::uint32_t block, const Record& exit) {
  const std::uint32_t first_clock = intervals_.front().end_clock - intervals_.front().cycles;
  Sm& sm = sms_.try_emplace(exit.words[Record::exit_sm], Sm{first_clock, {}}).first->second;
  const Residence warp{cycles_between(sm.origin_clock, first_clock),
                       cycles_between(sm.origin_clock, exit.words[Record::exit_clock])};
  Residence& whole = sm.blocks.try_emplace(block, warp).first->second;
  whole = {std::min(whole.first_cycle, warp.first_cycle),
           std::max(whole.last_cycle, warp.last_cycle)};
}

void Summariser::keep_sample(std::uint32_t warp, Role role) {
  const Interval& first = intervals_.front();
  WarpSample sample{.warp = warp,
                    .role = role,
                    .offsets = {table_.site_offsets[table_.phases[first.phase].from_site]},
                    .cycles = {first.end_clock - first.cycles}};
  std::uint32_t clock = sample.cycles.front();
  for (const Interval& interval :
       std::span(intervals_).first(std::min(sample_intervals, intervals_.size()))) {
    sample.offsets.push_back(table_.site_offsets[table_.phases[interval.phase].to_site]);
    sample.cycles.push_back(interval.end_clock - clock);
    clock = interval.end_clock;
  }
  trace_.first_block.push_back(std::move(sample));
}

/// SM clocks share no origin, so only lengths are compared from SM to SM.
double Summariser::idle_sm_share() const {
  std::int64_t longest_span = 0;
  std::int64_t occupied = 0;
  for (const auto& [id, sm] : sms_) {
    std::vector<Residence> blocks;
    blocks.reserve(sm.blocks.size());
    for (const auto& [block, residence] : sm.blocks) blocks.push_back(residence);
    std::ranges::sort(blocks, {}, &Residence::first_cycle);
    std::int64_t covered = blocks.front().first_cycle;
    for (const Residence& block : blocks) {
      occupied +=
          std::max<std::int64_t>(block.last_cycle - std::max(covered, block.first_cycle), 0);
      covered = std::max(covered, block.last_cycle);
    }
    longest_span = std::max(longest_span, covered - blocks.front().first_cycle);
  }
  if (longest_span == 0) return 0;
  return 1 - static_cast<double>(occupied) / static_cast<double>(longest_span * sm_count_);
}

Trace Summariser::finish() const {
  Trace trace = trace_;
  trace.blocks = rings_.warps / rings_.warps_per_block;
  trace.sites = static_cast<std::uint32_t>(table_.site_offsets.size());
  trace.idle_sm_share = idle_sm_share();
  for (const auto& [role, totals] : roles_) {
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
                              .max_cycles = cycles.max()});
    }
    trace.roles.push_back(std::move(times));
  }
  return trace;
}

}  // namespace tuner::tracer
