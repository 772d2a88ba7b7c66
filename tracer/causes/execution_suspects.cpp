#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "tracer/causes/suspects.hpp"

namespace tuner::tracer {
namespace {

/// The mean number of active lanes in each basic block, which no access's guard affects.
class ActiveLanes {
 public:
  explicit ActiveLanes(const Metrics& metrics) {
    for (const InstructionCounts& row : metrics.instructions) {
      auto& [lanes, executions] = blocks_[row.block_offset];
      lanes = std::max(lanes, row.lanes);
      executions = std::max(executions, row.executions);
    }
  }

  double of(const InstructionCounts& row) const {
    const auto [lanes, executions] = blocks_.at(row.block_offset);
    return static_cast<double>(lanes) / static_cast<double>(std::max<std::uint64_t>(executions, 1));
  }

  std::uint64_t executions(const InstructionCounts& row) const {
    return blocks_.at(row.block_offset).second;
  }

 private:
  std::map<std::uint32_t, std::pair<std::uint64_t, std::uint64_t>> blocks_;
};

/// The share of the kernel's time that `cycles` stand for, if all instructions together take the
/// time that is not global memory's.
double share_of_execution(const Workload& work, double cycles) {
  const double all = work.all().sum(std::bind_front(&Workload::busy_cycles, &work));
  const double busiest = std::min(work.pipes().front().share, 1.0);
  return cycles / std::max(all, 1.0) * std::max(1 - global_memory_share(work), busiest);
}

std::optional<Suspect> accidental_fp64(const Workload& work) {
  if (!work.has_accidental_fp64()) return std::nullopt;
  const auto cost = std::bind_front(&Workload::busy_cycles, &work);
  const Instructions doubles = work.all().of_kind(InstructionKind::fp64);
  // The library's fp64 functions also move their constants and take exponents apart.
  std::set<std::int32_t> lines;
  for (const InstructionCounts& row : work.metrics().instructions) {
    if (row.kind == InstructionKind::fp64 && row.line != InstructionCounts::no_line) {
      lines.insert(row.line);
    }
  }
  const Instructions code = work.all().where([&](const InstructionCounts& row) {
    const bool assists = row.kind == InstructionKind::other || row.kind == InstructionKind::integer;
    return row.kind == InstructionKind::fp64 ||
           (assists && !row.steers && lines.contains(row.line));
  });
  const double share = work.share_of_cycles(doubles.sum(cost));
  return Suspect{
      .cause = Cause::fp64,
      .estimated_share = std::max(share, share_of_execution(work, code.sum(cost))),
      .evidence = fmt::format(
          "{:.0f}% of the instructions are fp64, on values that are converted from or to float; "
          "they keep their pipe busy for {:.0f}% of the time",
          100 * doubles.executions() / work.all().executions(), 100 * std::min(share, 1.0)),
      .worst = &doubles.worst(cost),
      .experiment =
          experiment_on(work, code, name_of(Cause::fp64), "without the fp64 instructions")};
}

std::optional<Suspect> slow_division(const Workload& work) {
  const bool is_accidental = work.has_accidental_fp64();
  const Instructions code = work.all().where([&](const InstructionCounts& row) {
    return row.in_division && (!is_accidental || row.kind != InstructionKind::fp64);
  });
  if (code.empty()) return std::nullopt;
  const auto cost = std::bind_front(&Workload::busy_cycles, &work);
  const auto issue = Workload::issue_cycles;
  const InstructionCounts& worst = code.worst(cost);
  // The handling of signs, and the branch around a slow path, are not told from other code.
  constexpr double with_surroundings = 1.3;
  return Suspect{
      .cause = Cause::slow_division,
      .estimated_share = with_surroundings * share_of_execution(work, code.sum(cost)),
      .evidence = fmt::format("divisions by values that are not constants expand to {:.0f}% of the "
                              "instructions, as at {:#06x}",
                              100 * code.sum(issue) / work.all().sum(issue), worst.offset),
      .worst = &worst,
      .experiment =
          experiment_on(work, code, name_of(Cause::slow_division), "without these divisions")};
}

/// A serial section runs on a few lanes, or in one warp, while the block's other warps wait or have
/// nothing left to do. Such a warp's code starts with a basic block that runs once in each block.
Instructions serial_code(const Workload& work) {
  constexpr double most_lanes = 2;
  const Trace& trace = work.trace();
  const ActiveLanes active(work.metrics());
  const bool has_barriers = !work.all().of_kind(InstructionKind::barrier).empty();
  std::set<std::uint32_t> offsets;
  bool is_alone = false;
  for (const InstructionCounts& row : work.metrics().instructions) {
    const std::uint64_t executions = active.executions(row);
    if (executions == trace.blocks) is_alone = true;
    if (executions == trace.blocks * trace.warps_per_block ||
        row.kind == InstructionKind::barrier) {
      is_alone = false;
    }
    const bool is_narrow = active.of(row) <= most_lanes;
    if (trace.warps_per_block > 1 &&
        (has_barriers ? is_alone || is_narrow : is_alone && is_narrow)) {
      offsets.insert(row.offset);
    }
  }
  return work.all().where(
      [&](const InstructionCounts& row) { return offsets.contains(row.offset); });
}

std::optional<Suspect> serial_section(const Workload& work) {
  const Instructions code = serial_code(work);
  if (code.empty()) return std::nullopt;
  const auto latency = std::bind_front(&Workload::latency_cycles, &work);
  const double cycles = code.sum(latency);
  const InstructionCounts& worst = code.worst(latency);
  return Suspect{
      .cause = Cause::serial_section,
      .estimated_share = std::min(work.share_of_cycles(cycles) / work.resident_blocks(), 1.0) *
                         (1 - 1.0 / work.trace().warps_per_block),
      .evidence = fmt::format(
          "in each block of {} threads, {:.0f} instructions run on {:.1f} lanes, as at {:#06x}",
          work.trace().warps_per_block * work.trace().lanes,
          code.executions() / static_cast<double>(work.trace().blocks),
          code.lanes() / code.executions(), worst.offset),
      .worst = &worst,
      .experiment = Experiment{.subject = name_of(Cause::serial_section),
                               .condition = "without this section",
                               .edit = Edit::skip_loop,
                               .offsets = code.offsets()}};
}

std::optional<Suspect> divergence(const Workload& work) {
  constexpr double most_active_share = 0.8;
  const ActiveLanes active(work.metrics());
  const double lanes = work.trace().lanes;
  const std::vector<std::uint32_t> serial = serial_code(work).offsets();
  const Instructions code = work.all().where([&](const InstructionCounts& row) {
    return active.of(row) < most_active_share * lanes &&
           !std::ranges::binary_search(serial, row.offset);
  });
  if (code.empty()) return std::nullopt;
  const auto idle = [&](const InstructionCounts& row) {
    return work.busy_cycles(row) * (1 - active.of(row) / lanes);
  };
  const InstructionCounts& worst = code.worst(idle);
  return Suspect{.cause = Cause::divergence,
                 .estimated_share = share_of_execution(work, code.sum(idle)),
                 .evidence = fmt::format(
                     "{:.0f}% of the instructions run with {:.1f} of {} lanes, as at {:#06x}",
                     100 * code.executions() / work.all().executions(),
                     code.lanes() / code.executions(), lanes, worst.offset),
                 .worst = &worst};
}

double waiting_share(const Trace& trace) {
  double waiting = 0;
  double all = 1;
  for (const RoleTimes& role : trace.roles) {
    all += static_cast<double>(role.total_cycles);
    for (const PhaseTimes& phase : role.phases) {
      if (phase.kind == PhaseKind::barrier_wait) waiting += static_cast<double>(phase.total_cycles);
    }
  }
  return waiting / all;
}

/// Most of such a reduction is its loop and its tests, which no experiment can remove. Shuffles
/// take two instructions a step, where it takes about eight.
double reduction_share(const Workload& work) {
  constexpr double repairable_share = 0.75;
  std::set<std::uint32_t> blocks;
  for (const InstructionCounts& row : work.metrics().instructions) {
    if (row.kind == InstructionKind::barrier || is_shared(row.kind)) {
      blocks.insert(row.block_offset);
    }
  }
  const Instructions code = work.all().where(
      [&](const InstructionCounts& row) { return blocks.contains(row.block_offset); });
  return repairable_share *
         share_of_execution(work, code.sum(std::bind_front(&Workload::busy_cycles, &work)));
}

std::optional<Suspect> barriers(const Workload& work) {
  const Instructions code = work.all().of_kind(InstructionKind::barrier);
  if (code.empty() || work.trace().warps_per_block < 2) return std::nullopt;
  const double warps = static_cast<double>(work.trace().blocks) * work.trace().warps_per_block;
  const InstructionCounts& worst = code.worst(&InstructionCounts::executions);
  Suspect suspect{
      .cause = Cause::barrier,
      // Other blocks of the SM run while one waits.
      .estimated_share = waiting_share(work.trace()) / work.resident_blocks(),
      .evidence = fmt::format("each warp passes {:.0f} barriers, one in every {:.0f} instructions; "
                              "most often that at {:#06x}",
                              code.executions() / warps,
                              work.all().executions() / code.executions(), worst.offset),
      .worst = &worst};
  if (reduces_through_shared_memory(work)) {
    suspect.estimated_share = std::max(suspect.estimated_share, reduction_share(work));
  } else {
    suspect.experiment = experiment_on(work, code, name_of(Cause::barrier), "without barriers");
  }
  return suspect;
}

std::optional<Suspect> memory_fence(const Workload& work) {
  const auto waiting = [&](const InstructionCounts& row) {
    return work.samples().share_at(row, "membar");
  };
  const double share = work.all().sum(waiting);
  if (!(share > 0)) return std::nullopt;
  const InstructionCounts& worst = work.all().worst(waiting);
  return Suspect{
      .cause = Cause::memory_fence,
      .estimated_share = share,
      .evidence = fmt::format("{:.0f}% of the warps' time goes to fences, most at {:#06x}",
                              100 * share, worst.offset),
      .worst = &worst};
}

/// Divisions and accidental fp64 have causes of their own.
std::optional<Suspect> saturated_special_pipe(const Workload& work) {
  constexpr double least_busy_share = 0.55;
  const Instructions code = work.all().where([](const InstructionCounts& row) {
    return row.kind == InstructionKind::special && !row.in_division;
  });
  const auto cost = std::bind_front(&Workload::pipe_cycles, &work);
  const double share = work.share_of_cycles(code.sum(cost));
  if (share < least_busy_share) return std::nullopt;
  const InstructionCounts& worst = code.worst(cost);
  const double issue = work.share_of_cycles(work.all().sum(Workload::issue_cycles));
  return Suspect{
      .cause = Cause::saturated_pipe,
      .estimated_share = std::max(std::min(share, 1.0) - issue, 0.0),
      .evidence = fmt::format(
          "the special function pipe is busy for {:.0f}% of the time, most with {} at {:#06x}",
          100 * std::min(share, 1.0), worst.opcode, worst.offset),
      .worst = &worst,
      .experiment = experiment_on(work, code, name_of(Cause::saturated_pipe),
                                  "without that pipe's instructions")};
}

}  // namespace

std::vector<Suspect> find_execution_suspects(const Workload& work) {
  std::vector<Suspect> suspects;
  for (const auto find : {accidental_fp64, slow_division, serial_section, divergence, barriers,
                          memory_fence, saturated_special_pipe}) {
    if (auto suspect = find(work)) suspects.push_back(*std::move(suspect));
  }
  return suspects;
}

}  // namespace tuner::tracer
