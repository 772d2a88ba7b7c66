#include "tracer/nvidia/plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tracer/nvidia/analysis/called_functions.hpp"
#include "tracer/nvidia/analysis/structure.hpp"
#include "tracer/nvidia/plan/address_captures.hpp"
#include "tracer/nvidia/plan/flush_search.hpp"
#include "tracer/nvidia/plan/record_registers.hpp"
#include "tracer/nvidia/plan/site_thinning.hpp"
#include "tracer/nvidia/plan/value_captures.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// Picks the least used scoreboard, since sharing one only lengthens the kernel's waits for zero. A
/// scoreboard that a DEPBAR waits on is excluded, because probes would change its count.
std::optional<std::uint32_t> choose_scoreboard(const Code& code) {
  constexpr std::size_t global_load_weight = 16;
  const std::size_t forbidden = code.size() * 2 * global_load_weight + 1;
  std::array<std::size_t, scoreboard_count> uses{};
  for (const Instruction& instruction : code) {
    const Operation operation = instruction.operation;
    if (const auto set = instruction.word.scoreboard(field::write_scoreboard)) {
      uses.at(*set) += operation == Operation::global_load ? global_load_weight : 1;
    }
    if (const auto set = instruction.word.scoreboard(field::read_scoreboard)) ++uses.at(*set);
    for (std::uint32_t set = 0; operation == Operation::counted_wait && set < uses.size(); ++set) {
      if (instruction.operands.starts_with(fmt::format("SB{}", set))) uses.at(set) += forbidden;
    }
  }
  const auto* least = std::ranges::min_element(uses);
  if (*least >= forbidden) return std::nullopt;
  return static_cast<std::uint32_t>(least - uses.begin());
}

std::optional<Cursor> find_cursor(RegisterSet taken, std::uint32_t limit, bool uniform) {
  bool enough = true;
  const auto take = [&](std::uint32_t count) {
    const auto first = find_free(taken, count, limit);
    enough = enough && first;
    taken |= register_run(first.value_or(0), count);
    return first.value_or(0);
  };
  const Cursor cursor{uniform, take(2), take(1), take(1), find_free(taken, 1, limit)};
  return enough ? std::optional(cursor) : std::nullopt;
}

/// Prefers unused uniform registers. Otherwise it takes general ones and marks them always busy.
std::optional<Cursor> place_cursor(SplicePlan& plan) {
  const RegisterSet uniform = uniforms_touched(plan.code);
  RegisterSet general = register_run(0, start_up_registers);
  for (std::size_t at = 0; at < plan.code.size(); ++at) {
    general |= plan.code[at].touched() | plan.use[at].touched | plan.use[at].out_of_bounds;
  }
  if (auto cursor = find_cursor(uniform, plan.architecture.uniform_registers, true)) return cursor;
  const auto cursor = find_cursor(general, Architecture::most_registers, false);
  if (!cursor) return std::nullopt;
  for (RegisterUse& use : plan.use) use.busy |= cursor->general();
  return cursor;
}

/// Returns whether the cursor has room at this register count.
bool use_register_count(SplicePlan& plan, const ControlFlow& flow, std::uint32_t count) {
  plan.kernel.register_count = count;
  plan.use = analyse_registers(plan.code, flow, count, Architecture::reserved_registers);
  const auto cursor = place_cursor(plan);
  if (cursor) plan.cursor = *cursor;
  return cursor.has_value();
}

/// Tries each register count until no site lacks a dead register. Returns the sites that have one.
std::optional<std::vector<Site>> find_room(SplicePlan& plan, const ControlFlow& flow,
                                           const std::vector<Site>& wanted,
                                           const std::vector<std::uint32_t>& counts) {
  std::optional<std::vector<Site>> sites;
  for (const std::uint32_t count : counts) {
    if (!use_register_count(plan, flow, count)) continue;
    sites = wanted;
    plan.sites_dropped = static_cast<std::uint32_t>(
        std::erase_if(*sites, [&](Site site) { return taken_at(plan, site).all(); }));
    if (plan.sites_dropped == 0) break;
  }
  return sites;
}

Structure place_probes(SplicePlan& plan, const ControlFlow& flow, std::vector<Site> sites,
                       const PlanOptions& options) {
  Structure structure =
      analyse_structure(plan.code, flow, options.kind, std::move(sites), options.labels);
  plan.sites.clear();
  plan.table = {};
  plan.table.kind = options.kind;
  plan.table.phases = structure.phases;
  plan.table.counts_iterations = counts_iterations(plan.code, flow, structure.sites);
  plan.table.first_lane_only = !plan.cursor.uniform;
  for (const Site site : structure.sites) {
    plan.table.site_offsets.push_back(
        static_cast<std::uint32_t>(site.instruction * instruction_bytes));
  }
  plan.table.accesses = plan_captures(plan, flow, structure.sites);
  search_flushes(plan, flow, structure);
  return structure;
}

/// First takes the registers that cost no occupancy, and then gives up sites. The shared memory of
/// such a loop's buffers seldom lets an SM hold more than 32 warps.
void relieve_crowded_loops(SplicePlan& plan, const ControlFlow& flow, Structure structure,
                           const std::vector<std::uint32_t>& counts, const PlanOptions& options) {
  constexpr std::uint32_t enough_warps = 32;
  const std::uint32_t warps =
      std::min(resident_warps(plan.architecture, plan.kernel.register_count), enough_warps);
  for (const std::uint32_t count : counts) {
    if (count <= plan.kernel.register_count || !plan.cursor.uniform ||
        resident_warps(plan.architecture, count) < warps ||
        find_crowded_loops(plan, flow).empty()) {
      continue;
    }
    use_register_count(plan, flow, count);
    structure = place_probes(plan, flow, structure.sites, options);
  }
  while (true) {
    std::vector<Site> fewer =
        thin_sites(structure, find_crowded_loops(plan, flow), options.requested_sites);
    if (fewer.size() == structure.sites.size()) return;
    structure = place_probes(plan, flow, std::move(fewer), options);
  }
}

std::vector<std::size_t> choose_calls(const Code& code, const PlanOptions& options) {
  if (!options.enters_calls || options.kind == ProbeKind::memory) return {};
  std::vector<std::size_t> wanted = options.requested_sites;
  if (marks_phases(options.kind)) {
    std::ranges::copy(loops_and_waits_in_functions(code), std::back_inserter(wanted));
  }
  return calls_to_enter(code, wanted);
}

}  // namespace

std::vector<std::uint32_t> register_counts(const SplicePlan& plan, std::uint32_t warps_to_hold) {
  const std::uint32_t own =
      std::max(plan.kernel.register_count, start_up_registers + Architecture::reserved_registers);
  std::vector counts{own};
  if (std::ranges::count(plan.code, Operation::set_register_ceiling, &Instruction::operation) !=
      0) {
    return counts;
  }
  const std::uint32_t limit = std::max(registers_to_hold(warps_to_hold), allocated_registers(own));
  for (std::uint32_t step = 0; step <= 2; ++step) {
    const std::uint32_t count =
        std::min(allocated_registers(own) + step * Architecture::register_allocation_step,
                 Architecture::most_registers);
    if (count > counts.back() && count <= limit) counts.push_back(count);
  }
  return counts;
}

RegisterSet uniforms_touched(const Code& code) {
  RegisterSet touched;
  for (const Instruction& each : code) touched |= each.reads.uniform | each.writes.uniform;
  return touched;
}

std::optional<Refusal> check_architecture(const Cubin& cubin) {
  if (find_architecture(cubin.sm_version()) != nullptr) return std::nullopt;
  return Refusal{fmt::format("it is built for sm_{}, which has no probes", cubin.sm_version())};
}

std::variant<SplicePlan, Refusal> begin_plan(const Cubin& cubin, const Kernel& kernel, Code code) {
  if (auto refusal = check_architecture(cubin)) return *refusal;
  if (code.empty()) return Refusal{"it has no code"};
  if (auto obstacle = find_obstacle(cubin, kernel, code)) return Refusal{std::move(*obstacle)};
  const auto scoreboard = choose_scoreboard(code);
  if (!scoreboard) return Refusal{"it counts on every scoreboard"};

  SplicePlan plan;
  plan.kernel = kernel;
  plan.code = std::move(code);
  plan.architecture = *find_architecture(cubin.sm_version());
  plan.scoreboard = *scoreboard;
  return plan;
}

std::variant<SplicePlan, Refusal> plan_splice(const Cubin& cubin, const Kernel& kernel, Code code,
                                              const PlanOptions& options) {
  auto begun = begin_plan(cubin, kernel, std::move(code));
  if (std::holds_alternative<Refusal>(begun)) return begun;
  auto& plan = std::get<SplicePlan>(begun);
  plan.entered_calls = choose_calls(plan.code, options);
  const ControlFlow flow = flow_entering(plan.code, plan.entered_calls);
  for (const std::size_t at : options.requested_sites) {
    if (at >= plan.code.size() || !flow.reachable(at)) {
      return Refusal{
          fmt::format("its own body has no instruction at {:#x}", at * instruction_bytes)};
    }
  }
  const std::vector<Site> wanted =
      find_sites(plan.code, flow, options.kind, options.requested_sites, options.plain_loops);
  std::vector<std::uint32_t> counts =
      register_counts(plan, std::max(options.warps_to_hold, options.warps_to_keep));
  auto sites = find_room(plan, flow, wanted, counts);
  const auto has_entry = [&] {
    return sites && !sites->empty() && sites->front() == wanted.front();
  };
  if (!has_entry()) {
    counts = register_counts(plan, options.warps_to_hold);
    sites = find_room(plan, flow, wanted, counts);
  }
  if (!sites) return Refusal{"it leaves no four registers to spare, uniform or general"};
  if (!has_entry()) return Refusal{"no register is dead at its entry"};
  Structure structure = place_probes(plan, flow, *std::move(sites), options);
  if (options.kind == ProbeKind::pipeline) {
    relieve_crowded_loops(plan, flow, std::move(structure), counts, options);
  }
  if (auto refusal = plan_values(plan, options.values)) return *std::move(refusal);
  plan.registers_added = plan.kernel.register_count - kernel.register_count;
  return begun;
}

}  // namespace tuner::tracer::nvidia
