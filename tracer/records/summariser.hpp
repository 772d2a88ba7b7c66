#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "tracer/records/addresses.hpp"
#include "tracer/records/histogram.hpp"
#include "tracer/trace/footprint.hpp"

namespace tuner::tracer {

/// Selects the warps whose steps are kept in full. Statistics cover every warp that recorded.
struct Retention {
  std::uint64_t blocks = 0;  ///< The first this many blocks keep all their warps' timestamps.
  /// The first blocks on this many SMs are also kept, to show which shared an SM or followed.
  std::uint32_t sms = 1;
  std::uint64_t blocks_on_sm = 4;
  std::size_t steps_in_warp = 800;
  std::uint64_t block_times = 0;
  bool listing = false;
};

/// For traces that are stored for later inspection. Such a trace takes a megabyte or two.
constexpr Retention full_retention{
    .sms = 2, .blocks_on_sm = 32, .steps_in_warp = 20'000, .block_times = 65536, .listing = true};

/// Adds up warps, one at a time, so that their rings need not all be in memory.
class Summariser {
 public:
  Summariser(const ProbeTable& table, const RingLayout& rings, std::uint32_t tick_ns,
             const Retention& retention, const std::set<std::uint32_t>& kept_blocks,
             TensorMaps& maps);

  /// Warps must be added in order, and all warps of a block must go to the same summariser.
  void add_warp(std::uint64_t warp, Words ring);

  void merge(Summariser other);

  /// Fills in what the rings determine. The times of blocks and warps are still raw timer values.
  Trace finish() &&;

 private:
  struct RoleTotals {
    std::uint32_t warps = 0;
    std::vector<Histogram> phases;
  };

  Role role_of(const WarpHistory& history) const;
  RoleTotals& totals_of(Role role);
  void note_block(std::uint32_t block, const WarpHistory& history);
  void keep(std::uint64_t warp, Role role, const WarpHistory& history);
  void add_accesses(const WarpHistory& history, WarpTimes* kept);
  void add_values(const WarpHistory& history, const WarpTimes* kept);
  void number_phases_by_role();
  RoleTimes times_of(Role role, const RoleTotals& totals) const;

  const ProbeTable& table_;
  RingLayout rings_;
  Retention retention_;
  const std::set<std::uint32_t>& kept_blocks_;  ///< Kept in addition to `retention_.blocks`.
  TensorMaps& maps_;
  RingReader reader_;
  std::vector<IssuedOps> issued_by_phase_;
  bool specialised_ = false;

  /// Until `finish`, `accesses` is indexed by site, and the warps' phases index the probe table.
  Trace trace_;
  std::vector<std::uint32_t> steps_before_;  ///< The kept warp's step count after n intervals.
  std::map<Direction, SectorSet> sectors_;
  double timed_cycles_ = 0;
  double timed_ns_ = 0;
  std::map<Role, RoleTotals> roles_;
};

}  // namespace tuner::tracer
