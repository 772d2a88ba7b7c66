// Turns one warp's ring back into the sites that it passed.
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

/// A captured address counts even where diverging lanes leave its stamp unmatched.
struct AccessRecord {
  std::uint32_t site;
  std::uint32_t
      step;  ///< One more than the index of the interval that it ends; 0 if there is none.
  Words record;
};

struct WarpHistory {
  std::uint64_t records = 0;
  std::uint64_t lost_records = 0;
  std::uint64_t unmatched_stamps = 0;
  std::vector<Interval> intervals;
  std::vector<AccessRecord> captures;
  std::uint64_t entry_ns = 0;  ///< By the GPU's global timer.
  std::uint64_t exit_ns = 0;
  std::uint32_t entry_clock = 0;
  std::uint32_t sm = 0;
  std::uint32_t parameters_address = 0;
};

class RingReader {
 public:
  RingReader(const ProbeTable& table, std::uint32_t ring_bytes, std::uint32_t tick_ns);

  /// `ring` may be cut short after the last slot that was written. Null if the warp never ended.
  /// The result lasts until the next call, and refers to the ring.
  const WarpHistory* read(Words ring);

 private:
  const RecordForm* form_of(Words record) const;
  /// A clock that has fewer bits is carried on from the last stamp.
  std::uint32_t clock_in(Words record, std::uint32_t word) const;
  void read_record(Words record);
  bool follow(const SitePath& way, Words record);

  const ProbeTable& table_;
  std::uint32_t slot_words_;
  std::uint32_t slots_;
  std::uint64_t tick_ns_;

  WarpHistory history_;
  std::uint32_t last_tag_ = 0;
  std::uint32_t last_clock_ = 0;
  // By site, and empty but for `memory` probes.
  std::vector<std::vector<std::uint32_t>> sharing_;  ///< The accesses whose address it captures.
  std::vector<std::size_t>
      untimed_;  ///< One more than the index of the capture that lacks its stamp.
};

}  // namespace tuner::tracer
