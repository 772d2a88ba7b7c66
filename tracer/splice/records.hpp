// What probes write to device memory. This layout is never stored, so it can change freely.
//
// Each warp has a ring of 16-byte records. A record holds the SM clock at up to three sites that
// always follow one another, and a tag that says which. Slot 0 gets the exit record, which says how
// much was written in all.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tracer/analysis/phase.hpp"

namespace tuner::tracer {

struct Record {
  static constexpr std::uint32_t exit_clock = 0;
  static constexpr std::uint32_t exit_bytes_written = 1;  ///< Counting slot 0.
  static constexpr std::uint32_t exit_sm = 2;

  std::array<std::uint32_t, 3> words{};
  std::uint32_t tag = 0;  ///< One more than an index into `record_sites`; 0 if never written.
};

struct RingLayout {
  std::uint32_t warps_per_block = 0;
  std::uint32_t warps = 0;
  std::uint32_t ring_bytes = 0;  ///< A power of two.
  std::uint64_t address = 0;     ///< Of the first ring; a multiple of `ring_bytes`.
};

/// Gives records their meaning.
struct ProbeTable {
  std::vector<std::uint32_t> site_offsets;  ///< In the original kernel.
  std::vector<Phase> phases;
  std::vector<std::vector<std::uint32_t>> record_sites;
};

}  // namespace tuner::tracer
