// What probes write to memory. This layout is never stored, so it can change freely.
//
// A site only reads a timestamp into a register. Some sites also flush: they store all timestamps
// since the last flush as one record, in the next slot of the warp's ring. A timestamp does not
// identify its site. The record's tag identifies the flush, and two consecutive tags narrow down
// the path that the warp took. The exit record goes to slot 0 and holds the total bytes written. It
// also carries the data of the entry record (tag 1), which is never stored: kernels often begin
// with a fence, which would wait for that store.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracer/model/access_shape.hpp"
#include "tracer/model/block_sample.hpp"
#include "tracer/model/phase.hpp"

namespace tuner::tracer {

/// The indices of a record's 32-bit words.
namespace record_word {
constexpr std::uint32_t tag = 0;  ///< One more than an index into `records`; 0 if never written.
constexpr std::uint32_t first_stamp = 1;
// The exit record holds fewer timestamps, followed by these words.
constexpr std::uint32_t global_time = 4;    ///< Two words.
constexpr std::uint32_t bytes_written = 6;  ///< Includes slot 0.
constexpr std::uint32_t sm = 7;
constexpr std::uint32_t entry_clock = 8;
constexpr std::uint32_t entry_time = 9;           ///< The low word.
constexpr std::uint32_t parameters_address = 10;  ///< The low word; `memory` probes only.
constexpr std::uint32_t value = 2;  ///< In a record of a register's value, after one timestamp.
// A record that captures an address also has these words.
constexpr std::uint32_t active_lanes = 8;  ///< For a TMA load or store, only bit 0 counts.
constexpr std::uint32_t warp_words = 9;
constexpr std::uint32_t upper_active_lanes = 15;  ///< Lanes 32 to 63 of a 64-lane wave.
constexpr std::uint32_t lane_words = 64;          ///< Two words per lane.
}  // namespace record_word

constexpr std::uint32_t lanes_in_warp = 32;

/// A diagnostic ring is one slot. Each lane's word holds its last site's tag, shifted by this.
constexpr std::uint32_t diagnostic_tag_shift = 7;

constexpr std::uint32_t slot_bytes(ProbeKind kind, std::uint32_t lanes = lanes_in_warp) {
  if (kind == ProbeKind::diagnostic) return lanes_in_warp * 4;
  return kind == ProbeKind::memory ? 16 * lanes : 64;
}

constexpr std::uint32_t last_stamp_word(ProbeKind kind) {
  return (kind == ProbeKind::memory ? record_word::active_lanes : slot_bytes(kind) / 4) - 1;
}

struct LaunchShape {
  std::array<std::uint32_t, 3> grid{1, 1, 1};
  std::array<std::uint32_t, 3> block{1, 1, 1};
  std::uint32_t lanes = lanes_in_warp;
  std::uint32_t cluster_blocks = 1;

  std::uint64_t blocks() const { return std::uint64_t{grid[0]} * grid[1] * grid[2]; }
  std::uint32_t warps_per_block() const {
    return (block[0] * block[1] * block[2] + lanes - 1) / lanes;
  }
  std::uint64_t warps() const { return blocks() * warps_per_block(); }

  bool operator==(const LaunchShape&) const = default;
};

struct RingLayout {
  LaunchShape shape;
  /// Without a sample, the first `rings` warps get a ring each. All others share one extra ring,
  /// which is never read.
  std::uint32_t rings = 0;
  std::uint32_t ring_bytes = 0;  ///< A power of two.
  std::uint64_t address = 0;
  /// How many blocks run at once. Where this is unknown, no sample is taken.
  std::uint32_t sms = 0;
  std::uint32_t blocks_on_sm = 0;
  std::optional<BlockSample> sample{};

  /// The size to allocate. It includes room to align the first ring.
  std::uint64_t buffer_bytes() const { return (std::uint64_t{rings} + 2) * ring_bytes; }
  RingLayout placed_in(std::uint64_t buffer) const;
};

/// The largest useful rings for which `buffer_bytes` stays in the budget.
RingLayout plan_rings(ProbeKind kind, const LaunchShape& shape, std::uint64_t budget_bytes);

/// The sites that a warp passes from one flush to the next.
struct SitePath {
  struct Step {
    std::uint32_t phase = 0;
    std::uint32_t word = 0;  ///< The record word with the timestamp that ends the phase.
  };

  std::uint32_t previous_tag = 0;
  std::vector<Step> steps;
};

struct RecordForm {
  std::uint32_t site = 0;
  std::uint32_t word = 0;  ///< The record word with the flushing site's own timestamp.
  bool exits = false;
  /// The paths that end at this flush, longest first. Paths from the same flush use different sets
  /// of words, and the word of a skipped site holds no timestamp later than that flush. So the warp
  /// took the first path whose timestamps increase.
  std::vector<SitePath> paths;
};

struct AccessForm {
  std::string instruction;
  AccessShape shape;
  /// Nearby accesses that differ only in their offset share the address captured for the first.
  std::uint32_t capturing_site = 0;
};

struct ValueForm {
  std::uint32_t offset = 0;
  std::string name;  ///< The register's.
};

/// Everything that the host needs to decode a probed kernel's records.
struct ProbeTable {
  ProbeKind kind = ProbeKind::pipeline;
  std::vector<std::uint32_t> site_offsets;  ///< Offsets in the original kernel, entry first.
  std::vector<Phase> phases;
  std::vector<RecordForm> records;
  std::vector<ValueForm> values;                    ///< Their tags follow those of `records`.
  std::vector<std::optional<AccessForm>> accesses;  ///< For each site.
  bool counts_iterations = true;  ///< Every loop has a site, so steps are a measure of work.
  bool first_lane_only = false;
  std::uint32_t lanes = lanes_in_warp;
  bool lane_words_apart = false;  ///< All lanes' first words precede all their second words.
  std::uint32_t clock_bits = 32;
};

}  // namespace tuner::tracer
