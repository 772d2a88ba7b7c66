// Decodes one warp's ring into the sequence of sites that the warp passed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tracer/model/records.hpp"

namespace tuner::tracer {

using Words = std::span<const std::uint32_t>;

struct Interval {
  std::uint32_t phase;
  std::uint32_t end_clock;
  std::uint32_t cycles;
};

/// A captured address counts even if lane divergence leaves its timestamp unmatched.
struct AccessRecord {
  std::uint32_t site;
  std::uint32_t
      step;  ///< One more than the index of the interval that it ends; 0 if there is none.
  Words record;
};

struct ValueRecord {
  std::uint32_t form;  ///< An index into `ProbeTable::values`.
  std::uint32_t clock;
  std::uint32_t value;
};

struct WarpHistory {
  std::uint64_t records = 0;
  std::uint64_t lost_records = 0;
  std::uint64_t unmatched_stamps = 0;
  std::vector<Interval> intervals;
  std::vector<AccessRecord> captures;
  std::vector<ValueRecord> values;
  std::uint64_t entry_ns = 0;  ///< By the GPU's global timer.
  std::uint64_t exit_ns = 0;
  std::uint32_t entry_clock = 0;
  std::uint32_t sm = 0;
  std::uint32_t parameters_address = 0;
};

class RingReader {
 public:
  RingReader(const ProbeTable& table, std::uint32_t ring_bytes, std::uint32_t tick_ns);

  /// `ring` may be truncated after the last written slot. Returns null if the warp never ended. The
  /// result points into the ring, and is valid until the next call.
  const WarpHistory* read(Words ring);

 private:
  const RecordForm* form_of(Words record) const;
  /// Extends a clock that is narrower than 32 bits, using the previous timestamp.
  std::uint32_t clock_in(Words record, std::uint32_t word) const;
  /// Returns whether the record holds a register's value.
  bool read_value(Words record);
  void read_record(Words record);
  bool follow(const SitePath& path, Words record);

  const ProbeTable& table_;
  std::uint32_t slot_words_;
  std::uint32_t slots_;
  std::uint64_t tick_ns_;

  WarpHistory history_;
  std::uint32_t last_tag_ = 0;
  std::uint32_t last_clock_ = 0;
  // Both are indexed by site, and are empty unless these are `memory` probes.
  std::vector<std::vector<std::uint32_t>> sharing_;  ///< The accesses that the site captures.
  std::vector<std::size_t>
      untimed_;  ///< 1 + the index of the capture that awaits its timestamp, or 0.
};

}  // namespace tuner::tracer
