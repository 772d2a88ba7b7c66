// One traced launch. It stands alone: reading it needs no binary. docs/formats.md has the JSON.
#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "tracer/analysis/phase.hpp"

namespace tuner::tracer {

/// A warp's role follows from the phases that it ran.
enum class Role : std::uint8_t {
  consumer,  ///< Issues tensor-core products.
  producer,  ///< Issues bulk loads.
  worker,    ///< Does both, or the kernel does neither.
  helper,    ///< Does neither, beside warps that do.
};

constexpr auto names(Role /*tag*/) {
  return std::array{"consumer", "producer", "worker", "helper"};
}

struct PhaseTimes {
  std::string name;
  PhaseKind kind = PhaseKind::math;
  std::uint32_t from_offset = 0;  ///< Its two sites, as offsets in the original kernel.
  std::uint32_t to_offset = 0;
  std::uint64_t count = 0;
  std::uint64_t total_cycles = 0;
  std::uint32_t median_cycles = 0;  ///< This and the next are rounded down by at most 1/64.
  std::uint32_t p95_cycles = 0;
  std::uint32_t max_cycles = 0;
};

struct RoleTimes {
  Role name = Role::worker;
  std::uint32_t warps = 0;
  std::uint64_t total_cycles = 0;
  std::vector<PhaseTimes> phases;  ///< In the order of the code.
};

/// The start of one warp's life, site by site.
struct WarpSample {
  std::uint32_t warp = 0;
  Role role = Role::worker;
  std::vector<std::uint32_t> offsets;
  std::vector<std::uint32_t> cycles;  ///< Since the site before; the first is the SM clock itself.
};

struct Trace {
  std::string kernel;
  std::string binary_sha256;
  std::uint32_t blocks = 0;
  std::uint32_t sites = 0;
  std::uint64_t records = 0;
  std::uint64_t lost_records = 0;      ///< Overwritten in a full ring, or never finished.
  std::uint64_t unmatched_stamps = 0;  ///< Out of sequence, as where a warp's lanes diverge.
  std::vector<RoleTimes> roles;
  /// The share of the busiest SM's span in which the average SM held no block.
  double idle_sm_share = 0;
  std::vector<WarpSample> first_block;

  double preserved_percent = 0;
  std::uint32_t registers_added = 0;
  bool output_identical = false;
  std::optional<double> overhead_percent;
  std::optional<double> microseconds;  ///< Of the unprobed run.
};

void to_json(nlohmann::json& json, const Trace& value);
void from_json(const nlohmann::json& json, Trace& value);

}  // namespace tuner::tracer
