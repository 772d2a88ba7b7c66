#include "tracer/trace/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "platform/json.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Barrier, kind, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arrival, barrier, position, with_copy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CodeRange, from_offset, end_offset)

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann_json finds these by their arguments.
void to_json(Json& json, const PhaseFacts& value) {
  TUNER_WRITE(code, source, awaits, arrivals, groups_closed, groups_left, stores);
  json["product_flops"] = value.mma_flops;
  json["product_cycles"] = value.mma_cycles;
  if (value.has_unsized_mma) json["unsized_products"] = true;
  if (value.mma_kind != MmaKind::none) json["mma_kind"] = value.mma_kind;
  if (value.issues_cp_async() || value.awaits_cp_async()) {
    TUNER_WRITE(copy_bytes, copy_commits, copy_groups_left);
  }
  if (value.from_call_offset || value.to_call_offset) {
    TUNER_WRITE(from_call_offset, to_call_offset);
  }
}

void from_json(const Json& json, PhaseFacts& value) {
  TUNER_READ(code, source, awaits, arrivals, groups_closed, groups_left, stores);
  json.at("product_flops").get_to(value.mma_flops);
  json.at("product_cycles").get_to(value.mma_cycles);
  value.has_unsized_mma = json.value("unsized_products", false);
  TUNER_READ_IF_THERE(mma_kind, copy_bytes, copy_commits, copy_groups_left, from_call_offset,
                      to_call_offset);
}
// NOLINTEND(misc-use-internal-linkage)

TUNER_JSON(PhaseTimes, name, kind, from_offset, to_offset, count, total_cycles, median_cycles,
           p95_cycles, max_cycles, quantile_cycles, facts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RoleTimes, name, warps, total_cycles, phases)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AccessTotals, offset, instruction, direction, count, undecoded,
                                   bytes, sectors, lowest_address, highest_address)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Footprint, direction, bytes, whole)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorMap, address, element_bytes, extents, strides_bytes, box)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Access, offset, step, lanes, bytes, addresses, stride_bytes,
                                   tensor_map, coordinates)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Span, start_ns, end_ns)
TUNER_JSON(WarpTimes, block, warp, sm, role, span, start_clock, phases, cycles, cut, accesses)
TUNER_JSON(BlockTimes, block, sm, span, steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SmLoad, sm, blocks, steps, life_ns, end_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schedule, sms, sms_used, most_resident, lead_share, gap_share,
                                   tail_share, life_ns, last_life_ns, most_work, least_work,
                                   life_correlation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SampledBlocks, blocks, scale, slowdown_percent, delay_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WarpValues, block, warp, cycles, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RegisterValues, offset, name, passes, lowest, highest, warps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StallCount, offset, reason, samples)
TUNER_JSON(Sampling, counts, problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceText, file, line, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceMap, lines, places)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Listing, instructions, bytes_each, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LastSite, offset, phase, warps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LastSites, warps_not_started, warps_exited, stops)

namespace {

constexpr int trace_version = 3;

#define TUNER_TRACE_SUMMARY                                                                    \
  kernel, label, binary_sha256, probes, blocks, warps_per_block, sites, records, lost_records, \
      unmatched_stamps, roles, span_ns, idle_sm_share, sm_megahertz, schedule, accesses,       \
      footprints, tensor_maps, ending, diagnosis, preserved_percent, registers_added,          \
      sites_dropped, occupancy_lost_percent, output_identical, overhead_percent,               \
      overhead_error_percent, microseconds

// These bounds keep arithmetic on stored numbers from overflowing 64 bits.
constexpr double fastest_megahertz = 1e5;
constexpr double most_mma_cycles = 1e9;

constexpr std::size_t most_sms = 4096;

void require(bool holds, const char* part) {
  if (!holds) throw InputError(std::string("the trace is damaged: its ") + part + " make no sense");
}

bool is_sound(Span span) { return span.start_ns <= span.end_ns && span.end_ns <= Span::latest_ns; }

bool is_index(std::int32_t index, std::size_t size) {
  return index == -1 || (index >= 0 && std::cmp_less(index, size));
}

void check(const Trace& trace) {
  require(trace.sm_megahertz >= 0 && trace.sm_megahertz <= fastest_megahertz, "clocks");
  for (const RoleTimes& role : trace.roles) {
    require(trace.find_role(role.name) == &role, "roles");
    for (const PhaseTimes& phase : role.phases) {
      const PhaseFacts& facts = phase.facts;
      require(facts.mma_cycles >= 0 && facts.mma_cycles <= most_mma_cycles, "phases");
      for (const Arrival& each : facts.arrivals) {
        require(each.position >= 0 && each.position <= 1, "phases");
      }
      for (const double each : facts.copy_commits) require(each >= 0 && each <= 1, "phases");
    }
  }
  for (const BlockTimes& block : trace.block_times) require(is_sound(block.span), "blocks");
  require(!trace.block_sample || trace.block_sample->scale > 0, "blocks");
  require(!trace.schedule || trace.schedule->life_ns.size() == Schedule::quantiles, "blocks");
  const std::size_t mapped_sms = trace.chip ? trace.chip->sms.size() : 0;
  require(std::max(mapped_sms, trace.sm_loads.size()) <= most_sms, "SMs");
  if (trace.listing) {
    const SourceMap& source = trace.listing->source;
    require(trace.listing->bytes_each != 0, "instructions");
    for (const std::int32_t place : source.places) {
      require(is_index(place, source.lines.size()), "source lines");
    }
  }
  for (const RegisterValues& each : trace.values) {
    for (const WarpValues& warp : each.warps) {
      require(warp.cycles.size() == warp.values.size(), "values");
    }
  }
  for (const WarpTimes& warp : trace.warps) check_warp(trace, warp);
}

}  // namespace

double Trace::mma_flops_in_phases() const {
  double flops = 0;
  for (const RoleTimes& role : roles) {
    for (const PhaseTimes& phase : role.phases) {
      flops += static_cast<double>(phase.count) * static_cast<double>(phase.facts.mma_flops);
    }
  }
  return flops;
}

const RoleTimes* Trace::find_role(Role name) const {
  const auto found = std::ranges::find(roles, name, &RoleTimes::name);
  return found == roles.end() ? nullptr : &*found;
}

void check_warp(const Trace& trace, const WarpTimes& warp) {
  const RoleTimes* role = trace.find_role(warp.role);
  require(is_sound(warp.span) && warp.phases.size() == warp.cycles.size(), "warps");
  for (const std::int32_t phase : warp.phases) {
    require(role != nullptr && is_index(phase, role->phases.size()), "warps");
  }
  for (const Access& access : warp.accesses) require(access.step <= warp.cycles.size(), "accesses");
}

Json summary_document(const Trace& trace) {
  const Trace& value = trace;
  Json json{{"version", trace_version}};
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TUNER_WRITE_ONE, TUNER_TRACE_SUMMARY))
  if (trace.cluster_blocks != 1) json["cluster_blocks"] = trace.cluster_blocks;
  if (!trace.gpu.empty()) json["gpu"] = trace.gpu;
  if (!trace.metrics_problem.empty()) json["metrics_problem"] = trace.metrics_problem;
  if (trace.block_sample) json["block_sample"] = trace.block_sample;
  if (!trace.values.empty()) json["values"] = trace.values;
  if (trace.overhead_is_from_copy) json["overhead_is_from_copy"] = true;
  if (trace.overlap_lost) json["overlap_lost"] = true;
  if (!trace.amd_target.empty()) {
    TUNER_WRITE(amd_target, lanes);
  }
  return json;
}

Json head_document(const Trace& trace) {
  Json json = summary_document(trace);
  json["sampling"] = trace.sampling;
  json["listing"] = trace.listing;
  json["block_times"] = trace.block_times;
  if (trace.metrics) json["metrics"] = trace.metrics;
  if (trace.chip) json["chip"] = trace.chip;
  if (!trace.sm_loads.empty()) json["sm_loads"] = trace.sm_loads;
  json["warps"] = Json::array();
  return json;
}

void to_json(Json& json, const Trace& value) {
  json = head_document(value);
  json["warps"] = value.warps;
}

void from_json(const Json& json, Trace& value) {
  require_version(json, "trace", trace_version);
  if (json.at("version") != trace_version) {
    throw InputError("this trace is of a format that no release wrote; trace the program again");
  }
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TUNER_READ_ONE, TUNER_TRACE_SUMMARY, sampling, listing,
                                           block_times, warps))
  TUNER_READ_IF_THERE(amd_target, lanes, cluster_blocks, chip, sm_loads, gpu, overlap_lost, metrics,
                      metrics_problem, block_sample, overhead_is_from_copy, values);
  check(value);
}

bool PhaseTimes::starts_at(std::string_view offset) const {
  return offset == fmt::format("{:#06x}", from_offset) ||
         offset == fmt::format("{:#x}", from_offset);
}

}  // namespace tuner::tracer
