#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "tracer/splice/records.hpp"
#include "tracer/trace/histogram.hpp"
#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Turns the warps' rings into a trace, one warp at a time, so that they need not all be in memory.
class Summariser {
 public:
  Summariser(const ProbeTable& table, const RingLayout& rings, std::uint32_t sm_count);

  /// Warps come in order. `ring` may be cut short, after the last slot that was written.
  void add_warp(std::span<const Record> ring);

  /// Fills in all that the records tell; the kernel's name and the measured figures are left out.
  Trace finish() const;

 private:
  struct Interval {
    std::uint32_t phase;
    std::uint32_t end_clock;
    std::uint32_t cycles;
  };

  struct Residence {
    std::int64_t first_cycle;
    std::int64_t last_cycle;
  };

  struct Sm {
    std::uint32_t origin_clock = 0;
    std::map<std::uint32_t, Residence> blocks;
  };

  struct RoleTotals {
    std::uint32_t warps = 0;
    std::vector<Histogram> phases;
  };

  const std::vector<std::uint32_t>* sites_of(const Record& record) const;
  void read_intervals(std::span<const Record> ring);
  void stamp(std::uint32_t site, std::uint32_t clock);
  Role role_of_intervals() const;
  void note_residence(std::uint32_t block, const Record& exit);
  void keep_sample(std::uint32_t warp, Role role);
  double idle_sm_share() const;

  static constexpr std::uint32_t no_site = ~0U;

  const ProbeTable& table_;
  RingLayout rings_;
  std::uint32_t sm_count_;
  std::vector<std::vector<std::uint32_t>> phases_from_;
  bool specialised_ = false;

  std::uint32_t next_warp_ = 0;
  std::uint32_t last_site_ = no_site;
  std::uint32_t last_clock_ = 0;
  std::vector<Interval> intervals_;

  Trace trace_;
  std::map<Role, RoleTotals> roles_;
  std::map<std::uint32_t, Sm> sms_;
};

}  // namespace tuner::tracer
