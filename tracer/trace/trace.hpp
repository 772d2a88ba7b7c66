// One traced launch, which can be read without the kernel's binary. docs/reference/formats.md has
// the JSON.
#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "tracer/chip/chip.hpp"
#include "tracer/metrics/metrics.hpp"
#include "tracer/model/access_shape.hpp"
#include "tracer/model/roles.hpp"
#include "tracer/model/source_map.hpp"
#include "tracer/trace/register_values.hpp"
#include "tracer/trace/tensor_map.hpp"

namespace tuner::tracer {

constexpr std::uint32_t schedulers_in_sm = 4;

struct PhaseTimes {
  std::string name;
  PhaseKind kind = PhaseKind::math;
  std::uint32_t from_offset = 0;  ///< Its two sites, as offsets in the original kernel.
  std::uint32_t to_offset = 0;
  std::uint64_t count = 0;
  std::uint64_t total_cycles = 0;
  std::uint32_t median_cycles = 0;  ///< Median and p95 are rounded down by at most 1/64.
  std::uint32_t p95_cycles = 0;
  std::uint32_t max_cycles = 0;
  std::vector<std::uint32_t> quantile_cycles{};  ///< At 0%, 5% and so on, to 100%.
  PhaseFacts facts{};

  /// `offset` is text such as "0x01a0" or "0x1a0".
  bool starts_at(std::string_view offset) const;
  bool is_called(std::string_view text) const { return text == name || starts_at(text); }
};

struct RoleTimes {
  Role name = Role::worker;
  std::uint32_t warps = 0;
  std::uint64_t total_cycles = 0;
  std::vector<PhaseTimes> phases;  ///< In the order of the code.
};

/// One instruction's accesses to global memory, by all warps.
struct AccessTotals {
  std::uint32_t offset = 0;
  std::string instruction;
  Direction direction = Direction::load;
  std::uint64_t count = 0;      ///< Times that a warp ran it with any lane active.
  std::uint64_t undecoded = 0;  ///< Executions whose address is unknown.
  std::uint64_t bytes = 0;
  std::uint64_t sectors = 0;  ///< 32-byte sectors, distinct per execution; 0 for TMA.
  std::uint64_t lowest_address = 0;
  std::uint64_t highest_address = 0;  ///< The highest start address of any access.
};

/// The distinct memory that all warps' accesses of one direction reached, in whole sectors.
struct Footprint {
  Direction direction = Direction::load;
  std::uint64_t bytes = 0;
  bool whole = true;  ///< False if `bytes` is only a lower bound.
};

struct Access {
  std::uint32_t offset = 0;
  std::uint32_t step = 0;   ///< The number of the warp's steps before it; 0 if unknown.
  std::uint64_t lanes = 0;  ///< A bit for each active lane; 0 for a TMA load or store.
  std::uint32_t bytes = 0;  ///< For each address.
  /// One for each active lane. With a stride, only the first.
  std::vector<std::uint64_t> addresses;
  std::optional<std::int64_t> stride_bytes;
  std::optional<std::uint32_t> tensor_map;  ///< An index into `Trace::tensor_maps`.
  std::vector<std::int32_t> coordinates;
};

/// An interval on the timeline that all SMs share, which starts at the first warp's entry.
struct Span {
  static constexpr std::uint64_t latest_ns = std::uint64_t{1} << 48;

  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
};

/// One warp's life, in steps from site to site.
struct WarpTimes {
  static constexpr std::int32_t gap = -1;  ///< Records were lost or unmatched.

  std::uint32_t block = 0;
  std::uint32_t warp = 0;  ///< In its block.
  std::uint32_t sm = 0;
  Role role = Role::worker;
  Span span;
  std::uint32_t start_clock = 0;       ///< The low word of the SM's clock, before the first step.
  std::vector<std::int32_t> phases{};  ///< Per step, an index into the role's phases, or `gap`.
  std::vector<std::uint32_t> cycles{};
  bool cut = false;  ///< Its later steps were not kept.
  std::vector<Access> accesses{};
};

struct BlockTimes {
  std::uint32_t block = 0;
  std::uint32_t sm = 0;
  Span span;
  std::uint64_t steps = 0;  ///< Summed over its warps, as a measure of its work; 0 if unknown.
};

/// The sums over one SM's blocks.
struct SmLoad {
  std::uint32_t sm = 0;
  std::uint64_t blocks = 0;
  std::uint64_t steps = 0;
  std::uint64_t life_ns = 0;
  std::uint64_t end_ns = 0;  ///< When its last block ended.
};

/// How the launch's blocks were distributed over the SMs and over time.
struct Schedule {
  static constexpr std::size_t quantiles = 11;

  std::uint32_t sms = 0;
  std::uint32_t sms_used = 0;
  std::uint32_t most_resident = 0;  ///< Blocks on one SM at a time.
  // These three make up the trace's `idle_sm_share`. An SM that got no block counts as tail.
  double lead_share = 0;
  double gap_share = 0;
  double tail_share = 0;
  std::vector<std::uint64_t> life_ns;  ///< The quantiles at 0%, 10% and so on, to 100%.
  std::uint64_t last_life_ns = 0;      ///< The lifetime of the block that ended last.
  /// The step counts of the busiest and the least busy SM, divided by the mean of the SMs in use.
  /// Both are 0 if the steps are unknown.
  double most_work = 0;
  double least_work = 0;
  /// Correlates the lifetimes of consecutive blocks on an SM: 1 if long blocks follow long ones.
  double life_correlation = 0;
};

/// The blocks that ran all probes, where not every block did. The others' entry, exit and SM are
/// known too.
struct SampledBlocks {
  std::uint64_t blocks = 0;
  double scale = 1;  ///< The counts and totals of phases and accesses were multiplied by this.
  /// How much longer a sampled block lived than the blocks around it, at the median.
  double slowdown_percent = 0;
  std::uint64_t delay_ns =
      0;  ///< How much later the launch ended, since its last block was slowed.
};

/// How often PC sampling found a warp at one instruction with one stall reason.
struct StallCount {
  std::uint32_t offset = 0;
  std::string reason;
  std::uint64_t samples = 0;
};

/// Stall samples, which come from a separate launch without probes.
struct Sampling {
  std::vector<StallCount> counts;
  std::string problem = "it was not asked for";  ///< Why `counts` is empty.
};

/// Where warps last were, when a launch faulted or hung.
struct LastSite {
  std::uint32_t offset = 0;
  std::string phase;
  std::vector<std::uint32_t> warps;  ///< Grid-wide warp indices.
};

struct LastSites {
  std::uint64_t warps_not_started = 0;
  std::uint64_t warps_exited = 0;
  std::vector<LastSite> stops;
};

enum class Ending : std::uint8_t { finished, fault, hang };

constexpr auto names(Ending /*tag*/) { return std::array{"finished", "fault", "hang"}; }

struct Trace {
  std::string kernel;
  std::string label;  ///< The shape's name, if the judge made this trace.
  std::string binary_sha256;
  std::string gpu;           ///< The GPU's name; empty if it was not stored.
  std::string amd_target;    ///< Empty for NVIDIA GPUs.
  std::uint32_t lanes = 32;  ///< In a warp.
  ProbeKind probes = ProbeKind::pipeline;
  std::uint64_t blocks = 0;
  std::uint32_t warps_per_block = 0;
  std::uint32_t cluster_blocks = 1;
  std::optional<SampledBlocks> block_sample;
  std::uint32_t sites = 0;
  std::uint64_t records = 0;
  /// Records overwritten in a full ring. A warp that had no ring, or never ended, counts as one.
  std::uint64_t lost_records = 0;
  std::uint64_t unmatched_stamps = 0;  ///< Timestamps out of sequence, as when lanes diverge.
  std::vector<RoleTimes> roles;
  std::uint64_t span_ns = 0;  ///< From the first entry to the last exit.
  /// The share of `span_ns` in which the average SM held no block.
  double idle_sm_share = 0;
  double sm_megahertz = 0;  ///< 0 if unknown.
  std::optional<Schedule> schedule;
  std::optional<Chip> chip;
  std::vector<SmLoad> sm_loads;  ///< Only for SMs that got a block.
  Sampling sampling;
  std::optional<Metrics> metrics;
  std::string metrics_problem;  ///< Why `metrics` is unset, if they were asked for.
  std::optional<Listing> listing;
  std::vector<AccessTotals> accesses;
  std::vector<Footprint> footprints;
  std::vector<TensorMap> tensor_maps;
  std::vector<RegisterValues> values;
  std::vector<BlockTimes> block_times;
  std::vector<WarpTimes> warps;
  Ending ending = Ending::finished;
  std::optional<LastSites> diagnosis;

  double preserved_percent = 0;
  std::uint32_t registers_added = 0;
  std::uint32_t sites_dropped = 0;
  double occupancy_lost_percent = 0;
  /// True if tracing kept this programmatic dependent launch from overlapping the previous kernel.
  bool overlap_lost = false;
  std::optional<bool> output_identical;  ///< Unknown where only the probed kernel ran.
  std::optional<double> overhead_percent;
  std::optional<double> overhead_error_percent;  ///< One standard error.
  bool overhead_is_from_copy = false;            ///< It was measured on a private copy.
  std::optional<double> microseconds;            ///< The duration without probes.

  const RoleTimes* find_role(Role name) const;
  double mma_flops_in_phases() const;
};

/// Throws InputError if the warp is inconsistent, or names a role or phase that the trace lacks.
void check_warp(const Trace& trace, const WarpTimes& warp);

void to_json(nlohmann::json& json, const PhaseTimes& value);
void from_json(const nlohmann::json& json, PhaseTimes& value);
void to_json(nlohmann::json& json, const BlockTimes& value);
void from_json(const nlohmann::json& json, BlockTimes& value);
void to_json(nlohmann::json& json, const Sampling& value);
void from_json(const nlohmann::json& json, Sampling& value);
void to_json(nlohmann::json& json, const WarpTimes& value);
void from_json(const nlohmann::json& json, WarpTimes& value);
void to_json(nlohmann::json& json, const Trace& value);
/// Throws InputError if the trace is inconsistent.
void from_json(const nlohmann::json& json, Trace& value);

/// The JSON with no warps in it.
nlohmann::json head_document(const Trace& trace);

/// The JSON without the lists of single SMs, blocks, warps, instructions and samples.
nlohmann::json summary_document(const Trace& trace);

}  // namespace tuner::tracer
