#include "tracer/records/ring_reader.hpp"

#include <algorithm>
#include <utility>

namespace tuner::tracer {
namespace {

std::uint64_t global_time(Words record) {
  return std::uint64_t{record[record_word::global_time + 1]} << 32 |
         record[record_word::global_time];
}

}  // namespace

RingReader::RingReader(const ProbeTable& table, std::uint32_t ring_bytes, std::uint32_t tick_ns)
    : table_(table),
      slot_words_(slot_bytes(table.kind, table.lanes) / 4),
      slots_(ring_bytes / slot_bytes(table.kind, table.lanes)),
      tick_ns_(tick_ns),
      sharing_(table.kind == ProbeKind::memory ? table.accesses.size() : 0),
      untimed_(sharing_.size()) {
  for (std::uint32_t site = 0; site < sharing_.size(); ++site) {
    if (const auto& access = table.accesses[site]) sharing_[access->capturing_site].push_back(site);
  }
}

const RecordForm* RingReader::form_of(Words record) const {
  if (record.size() < slot_words_) return nullptr;
  const std::uint32_t tag = record[record_word::tag];
  return tag != 0 && tag <= table_.records.size() ? &table_.records[tag - 1] : nullptr;
}

const WarpHistory* RingReader::read(Words ring) {
  const RecordForm* exit = form_of(ring);
  if (exit == nullptr || !exit->exits) return nullptr;
  const std::uint32_t end = ring[record_word::bytes_written] / (slot_words_ * 4);
  const std::uint32_t oldest = end > slots_ ? end - slots_ : 1;
  history_.records = history_.unmatched_stamps = 0;
  history_.lost_records = oldest - 1;
  history_.intervals.clear();
  history_.captures.clear();
  history_.values.clear();
  history_.exit_ns = global_time(ring) * tick_ns_;
  const std::uint32_t life_ticks = ring[record_word::global_time] - ring[record_word::entry_time];
  history_.entry_ns = history_.exit_ns - life_ticks * tick_ns_;
  history_.sm = ring[record_word::sm];
  if (table_.kind == ProbeKind::memory) {
    history_.parameters_address = ring[record_word::parameters_address];
  }
  last_tag_ = oldest == 1 ? 1 : 0;
  last_clock_ = history_.entry_clock = ring[record_word::entry_clock];
  std::ranges::fill(untimed_, 0);

  for (std::uint32_t number = oldest; number < end; ++number) {
    // The exit record is in slot 0, so in a ring that wrapped it replaced another record.
    const std::size_t start = std::size_t{number & (slots_ - 1)} * slot_words_;
    const Words record = start != 0 && start < ring.size() ? ring.subspan(start) : Words();
    const RecordForm* form = form_of(record);
    if (form != nullptr && !form->exits) {
      read_record(record);
      continue;
    }
    if (read_value(record)) continue;
    ++history_.lost_records;
    last_tag_ = 0;
    std::ranges::fill(untimed_, 0);
  }
  read_record(ring);
  return &history_;
}

std::uint32_t RingReader::clock_in(Words record, std::uint32_t word) const {
  return last_clock_ + ((record[word] - last_clock_) & ~0U >> (32 - table_.clock_bits));
}

bool RingReader::read_value(Words record) {
  if (record.size() < slot_words_) return false;
  const auto form =
      record[record_word::tag] - static_cast<std::uint32_t>(table_.records.size() + 1);
  if (form >= table_.values.size()) return false;
  ++history_.records;
  history_.values.push_back({form, record[record_word::first_stamp], record[record_word::value]});
  return true;
}

void RingReader::read_record(Words record) {
  const std::uint32_t tag = record[record_word::tag];
  const RecordForm& form = table_.records[tag - 1];
  ++history_.records;
  if (!sharing_.empty()) {
    for (const std::uint32_t site : sharing_[form.site]) {
      history_.captures.push_back({site, 0, record});
      untimed_[site] = history_.captures.size();
    }
  }
  const auto is_taken = [&](const SitePath& path) {
    return path.previous_tag == last_tag_ && follow(path, record);
  };
  if (last_tag_ != 0 && std::ranges::none_of(form.paths, is_taken)) ++history_.unmatched_stamps;
  last_tag_ = tag;
  last_clock_ = clock_in(record, form.word);
}

bool RingReader::follow(const SitePath& path, Words record) {
  // The SM clock's low word can wrap inside any launch. Differences are right within 2^31 cycles.
  std::int32_t elapsed = 0;
  for (const SitePath::Step& step : path.steps) {
    const auto now = static_cast<std::int32_t>(clock_in(record, step.word) - last_clock_);
    if (now <= elapsed) return false;
    elapsed = now;
  }
  std::uint32_t clock = last_clock_;
  for (const SitePath::Step& step : path.steps) {
    const std::uint32_t now = clock_in(record, step.word);
    history_.intervals.push_back({step.phase, now, now - std::exchange(clock, now)});
    if (untimed_.empty()) continue;
    if (const std::size_t capture = std::exchange(untimed_[table_.phases[step.phase].to_site], 0)) {
      history_.captures[capture - 1].step = static_cast<std::uint32_t>(history_.intervals.size());
    }
  }
  return true;
}

}  // namespace tuner::tracer
