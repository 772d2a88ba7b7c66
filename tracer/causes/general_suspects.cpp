#include <fmt/core.h>

#include <algorithm>

#include "platform/text.hpp"
#include "tracer/causes/suspects.hpp"

namespace tuner::tracer {
namespace {

constexpr double saturated_share = 0.65;

/// Returns the evidence, if a resource keeps an SM from holding warps that the grid has.
std::optional<std::string> describe_low_occupancy(const Workload& work) {
  constexpr double most_share = 0.4;
  const Occupancy& occupancy = work.metrics().occupancy;
  const bool blocks_wait = work.trace().blocks > std::uint64_t{occupancy.blocks} * occupancy.sms;
  const bool has_tiny_blocks =
      occupancy.cap == OccupancyCap::blocks && work.trace().warps_per_block == 1;
  if (!blocks_wait ||
      (work.resident_warps() > most_share * occupancy.most_warps && !has_tiny_blocks)) {
    return std::nullopt;
  }
  std::string cap =
      fmt::format("its blocks of {} threads", work.trace().warps_per_block * work.trace().lanes);
  if (occupancy.cap == OccupancyCap::registers) {
    cap = fmt::format("its {} registers a thread", occupancy.registers);
  } else if (occupancy.cap == OccupancyCap::shared_memory) {
    cap = fmt::format("its {} bytes of shared memory a block", occupancy.shared_bytes);
  }
  return fmt::format("an SM holds {:.0f} of {} warps, capped by {}", work.resident_warps(),
                     occupancy.most_warps, cap);
}

std::optional<Suspect> memory_not_filled(const Workload& work) {
  const Instructions accesses = work.all().where([](const InstructionCounts& row) {
    return row.kind == InstructionKind::global_load || row.kind == InstructionKind::global_store;
  });
  // What a nearly saturated pipe leaves of the time cannot be placed without an experiment.
  const Experiment* measured = work.experiment(global_memory_subject);
  const bool is_unclear =
      (measured == nullptr || !measured->dropped.empty()) && work.pipes().front().share > 0.8;
  if (accesses.empty() || is_unclear) return std::nullopt;
  const Instructions loads = accesses.of_kind(InstructionKind::global_load);
  const InstructionCounts& worst = (loads.empty() ? accesses : loads).worst(useful_bytes);
  const double trips = work.trips_to_memory();
  const double in_flight = work.resident_warps() * loads.sum(useful_bytes) / std::max(trips, 1.0);
  // How far ahead `cp.async` loads is not known here.
  const bool is_async =
      !loads.where([](const InstructionCounts& row) { return row.opcode.starts_with("LDGSTS"); })
           .empty();
  const std::string flight =
      trips > 0 && !is_async
          ? fmt::format("; about {:.1f} KB are in flight on an SM", in_flight / 1000)
          : "";
  const double width = accesses.sum([](const InstructionCounts& row) {
    return useful_bytes(row) * row.lane_bytes;
  }) / std::max(accesses.sum(useful_bytes), 1.0);
  const bool is_full = work.resident_warps() >= 0.7 * work.metrics().occupancy.most_warps;
  // A loop that only reads, one load at a time, lacks unrolling more than width.
  const bool reads_singly =
      loads.executions() < 2 * trips && loads.executions() > 0.8 * accesses.executions();

  Suspect suspect{.estimated_share = global_memory_share(work),
                  .worst = &worst,
                  .experiment = splitting_experiment(global_memory_subject)};
  if (const auto occupancy = describe_low_occupancy(work)) {
    suspect.cause = Cause::low_occupancy;
    suspect.evidence = *occupancy + flight;
  } else if (width < 3 || (width < 5 && is_full && !reads_singly)) {
    suspect.cause = Cause::narrow_access;
    suspect.evidence = fmt::format("{} at {:#06x} moves {} a lane{}", worst.opcode, worst.offset,
                                   describe_count(worst.lane_bytes, "byte"), flight);
    // Wider accesses also take fewer addresses and iterations, which the experiment leaves in
    // place.
    const double overhead = work.share_of_cycles(work.all()
                                                     .where([](const InstructionCounts& row) {
                                                       return row.steers || is_global(row.kind) ||
                                                              row.kind == InstructionKind::control;
                                                     })
                                                     .sum(Workload::issue_cycles)) *
                            (1 - width / 16);
    if (width < 3 && overhead > suspect.estimated_share) {
      suspect.estimated_share = overhead;
      suspect.experiment.reset();
    }
  } else if (trips == 0 || is_async) {
    return std::nullopt;
  } else {
    suspect.cause = Cause::memory_latency;
    suspect.evidence = fmt::format(
        "an SM has {:.0f} warps, and each waits after {:.1f} loads, such as {} at {:#06x}{}",
        work.resident_warps(), loads.executions() / std::max(trips, 1.0), worst.opcode,
        worst.offset, flight);
  }
  return suspect;
}

std::optional<Suspect> execution_not_hidden(const Workload& work) {
  const PipeUse pipe = work.pipes().front();
  const double share = 1 - global_memory_share(work);
  if (pipe.users.empty()) return std::nullopt;
  if (pipe.share >= saturated_share) {
    const InstructionCounts& worst = pipe.users.worst(pipe.cycles);
    // Only the instructions that are not the kernel's floating-point work can go.
    const double overhead = pipe.users
                                .where([](const InstructionCounts& row) {
                                  return row.kind != InstructionKind::fp32 &&
                                         row.kind != InstructionKind::fp16 &&
                                         row.kind != InstructionKind::fp64;
                                })
                                .executions() /
                            pipe.users.executions();
    std::string evidence = fmt::format("{} is busy for {:.0f}% of the time", pipe.name,
                                       100 * std::min(pipe.share, 1.0));
    if (overhead < 1) {
      evidence += fmt::format(", and {:.0f}% of its instructions are no floating-point arithmetic",
                              100 * overhead);
    }
    return Suspect{.cause = Cause::saturated_pipe,
                   .estimated_share = std::min(pipe.share, share) * overhead,
                   .evidence = evidence,
                   .worst = &worst};
  }
  const auto stalls = Workload::stall_cycles;
  const InstructionCounts& worst = work.all().worst(stalls);
  const std::string idle =
      fmt::format("{} is the busiest unit, at {:.0f}%", pipe.name, 100 * pipe.share);
  const auto occupancy = describe_low_occupancy(work);
  // As many warps as an instruction stalls cycles are enough to keep a scheduler busy.
  if (work.all().sum(stalls) / work.all().executions() < work.resident_warps() / schedulers_in_sm) {
    return std::nullopt;
  }
  return Suspect{
      .cause = occupancy ? Cause::low_occupancy : Cause::dependency_chain,
      .estimated_share = std::max(share - pipe.share, 0.0),
      .largest_share = 1 - pipe.share,
      .evidence = occupancy
                      ? *occupancy + "; " + idle
                      : fmt::format("a warp stalls for {:.1f} cycles an instruction, most at {} at "
                                    "{:#06x}, and a scheduler has {:.1f} warps to hide that; {}",
                                    work.all().sum(stalls) / work.all().executions(), worst.opcode,
                                    worst.offset, work.resident_warps() / schedulers_in_sm, idle),
      .worst = &worst,
      .experiment = splitting_experiment(arithmetic_subject)};
}

}  // namespace

std::vector<Suspect> find_general_suspects(const Workload& work) {
  std::vector<Suspect> suspects;
  for (const auto find : {memory_not_filled, execution_not_hidden}) {
    if (auto suspect = find(work)) suspects.push_back(*std::move(suspect));
  }
  return suspects;
}

}  // namespace tuner::tracer
