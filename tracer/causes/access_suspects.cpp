#include <fmt/core.h>

#include <algorithm>

#include "platform/text.hpp"
#include "tracer/causes/limit.hpp"
#include "tracer/causes/suspects.hpp"
#include "tracer/trace/footprint.hpp"

namespace tuner::tracer {
namespace {

constexpr double line_bytes = 128;

double per_execution(std::uint64_t total, const InstructionCounts& row) {
  return static_cast<double>(total) /
         static_cast<double>(std::max<std::uint64_t>(row.executions, 1));
}

/// The fewest pieces of this size that could hold what the access asks for.
double fewest_pieces(const InstructionCounts& row, double piece_bytes) {
  return std::max(static_cast<double>(row.executions), useful_bytes(row) / piece_bytes);
}

/// A coalesced access that is not aligned takes a quarter more sectors, and twice the lines.
bool is_scattered(const InstructionCounts& row) {
  return (row.kind == InstructionKind::global_load || row.kind == InstructionKind::global_store) &&
         (static_cast<double>(row.sectors) >
              1.6 * fewest_pieces(row, sector_bytes) + static_cast<double>(row.executions) / 2 ||
          static_cast<double>(row.wavefronts) > 4.5 * fewest_pieces(row, line_bytes));
}

std::optional<Suspect> scattered_access(const Workload& work) {
  const Instructions code = work.all().where(is_scattered);
  if (code.empty()) return std::nullopt;
  const auto excess_sectors = [](const InstructionCounts& row) {
    return std::max(static_cast<double>(row.sectors) - fewest_pieces(row, sector_bytes), 0.0);
  };
  const double excess_lines = code.sum([](const InstructionCounts& row) {
    return std::max(static_cast<double>(row.wavefronts) - fewest_pieces(row, line_bytes), 0.0);
  });
  const Metrics& metrics = work.metrics();
  const double excess_bytes = code.sum(excess_sectors) * sector_bytes;
  const double unused_bytes =
      static_cast<double>(metrics.touched.read + metrics.touched.written) -
      work.all()
          .where([](const InstructionCounts& row) { return is_global(row.kind); })
          .sum(useful_bytes);
  const double share =
      std::max({work.share_of_cycles(excess_lines),
                work.share_of_transfer(excess_bytes, metrics.peaks.l2_bytes_per_second),
                work.share_of_transfer(std::min(unused_bytes, excess_bytes),
                                       metrics.peaks.dram_bytes_per_second())});
  const InstructionCounts& worst = code.worst(excess_sectors);
  return Suspect{.cause = Cause::scattered_access,
                 .estimated_share = std::min(share, global_memory_share(work)),
                 .largest_share = 3 * share,
                 .evidence = fmt::format(
                     "{} at {:#06x} reaches {:.1f} sectors in {:.1f} lines a request, where {:.1f} "
                     "sectors would hold its data",
                     worst.opcode, worst.offset, per_execution(worst.sectors, worst),
                     per_execution(worst.wavefronts, worst),
                     fewest_pieces(worst, sector_bytes) / static_cast<double>(worst.executions)),
                 .worst = &worst,
                 .experiment = experiment_on(work, code, name_of(Cause::scattered_access),
                                             "without these accesses")};
}

double fewest_wavefronts(const InstructionCounts& row) {
  return std::max(static_cast<double>(row.executions),
                  static_cast<double>(row.lanes) * std::max(row.lane_bytes, 4U) / line_bytes);
}

double conflicts_of(const InstructionCounts& row) {
  const double excess = static_cast<double>(row.wavefronts) - fewest_wavefronts(row);
  return is_shared(row.kind) && excess > fewest_wavefronts(row) / 4 ? excess : 0;
}

std::optional<Suspect> bank_conflicts(const Workload& work) {
  const Instructions code = work.all().where(conflicts_of);
  if (code.empty()) return std::nullopt;
  const InstructionCounts& worst = code.worst(conflicts_of);
  const double share = work.share_of_cycles(code.sum(conflicts_of));
  // The edit gives all lanes one address, for which atomics would then contend.
  const Instructions plain = code.where(
      [](const InstructionCounts& row) { return row.kind != InstructionKind::shared_atomic; });
  const bool can_edit = plain.sum(conflicts_of) > 0.8 * code.sum(conflicts_of);
  return Suspect{
      .cause = Cause::bank_conflicts,
      .estimated_share = share,
      .largest_share = 2 * share,
      .evidence = fmt::format("{} at {:#06x} has {:.1f}-way conflicts; all conflicts keep the "
                              "banks busy for {:.0f}% of the time",
                              worst.opcode, worst.offset,
                              static_cast<double>(worst.wavefronts) / fewest_wavefronts(worst),
                              100 * std::min(share, 1.0)),
      .worst = &worst,
      .experiment = can_edit ? experiment_on(work, plain, name_of(Cause::bank_conflicts),
                                             "without these conflicts", Edit::conflict_free)
                             : std::nullopt};
}

std::optional<Suspect> atomic_contention(const Workload& work) {
  constexpr double least_updates_of_sector = 32;
  constexpr double cycles_of_update = 2;
  const Instructions global = work.all().of_kind(InstructionKind::global_atomic);
  const Instructions shared = work.all().of_kind(InstructionKind::shared_atomic);
  const double sectors =
      std::max(static_cast<double>(work.metrics().touched.atomic) / sector_bytes, 1.0);
  const double updates = global.lanes() / sectors;
  // L2 has about as many slices as half the SMs, and each takes its atomics one after another.
  const double in_l2 = updates < least_updates_of_sector
                           ? 0
                           : cycles_of_update * global.lanes() /
                                 std::min(sectors, work.sms_used() / 2) / work.cycles();
  const auto repeats = [](const InstructionCounts& row) {
    return static_cast<double>(row.lanes - std::min(row.addresses, row.lanes));
  };
  const double in_sm = work.share_of_cycles(cycles_of_update * shared.sum(repeats));
  if (std::max(in_l2, in_sm) <= 0) return std::nullopt;
  const Instructions& code = in_l2 >= in_sm ? global : shared;
  const InstructionCounts& worst = code.worst(&InstructionCounts::lanes);
  return Suspect{
      .cause = Cause::atomic_contention,
      .estimated_share = std::max(in_l2, in_sm),
      .evidence =
          fmt::format("{} at {:#06x}: ", worst.opcode, worst.offset) +
          (in_l2 >= in_sm
               ? fmt::format("{:.0f} atomic updates go to {:.0f} sector{}", global.lanes(), sectors,
                             sectors > 1 ? "s" : "")
               : fmt::format("a warp's {:.0f} lanes update {:.1f} addresses of shared memory",
                             per_execution(worst.lanes, worst),
                             per_execution(worst.addresses, worst))),
      .worst = &worst,
      .experiment =
          experiment_on(work, code, name_of(Cause::atomic_contention), "without these atomics")};
}

/// ptxas turns an atomic that the hardware lacks, such as a float's sum in shared memory, into a
/// loop of one basic block.
std::optional<Suspect> emulated_atomics(const Workload& work) {
  const Instructions swaps = work.all().where(std::mem_fn(&InstructionCounts::is_compare_and_swap));
  if (swaps.empty()) return std::nullopt;
  const Instructions loops = work.all().where([&](const InstructionCounts& row) {
    return swaps.sum([&](const InstructionCounts& swap) {
      return swap.block_offset == row.block_offset;
    }) > 0;
  });
  const double sampled =
      loops.sum([&](const InstructionCounts& row) { return work.samples().share_at(row); });
  const InstructionCounts& worst = swaps.worst(&InstructionCounts::executions);
  return Suspect{
      .cause = Cause::emulated_atomics,
      .estimated_share = std::max(sampled, work.share_of_cycles(loops.sum(Workload::issue_cycles))),
      .evidence = fmt::format("loops around {}, as at {:#06x}, are {:.0f}% of the instructions",
                              worst.opcode, worst.offset,
                              100 * loops.executions() / work.all().executions()),
      .worst = &worst};
}

std::optional<Suspect> local_memory(const Workload& work) {
  const Instructions code = work.all().of_kind(InstructionKind::local);
  if (code.empty()) return std::nullopt;
  const auto cost = std::bind_front(&Workload::pipe_cycles, &work);
  const auto moved = [](const InstructionCounts& row) {
    return static_cast<double>(row.lanes) * row.lane_bytes;
  };
  const double bytes = code.sum(moved);
  const InstructionCounts& worst = code.worst(cost);
  // Loads mostly hit L1, but stores go on to L2.
  const double stored =
      code.where([](const InstructionCounts& row) { return row.opcode.starts_with("STL"); })
          .sum(moved);
  const double share =
      std::max(work.share_of_cycles(code.sum(cost)),
               work.share_of_transfer(stored, work.metrics().peaks.l2_bytes_per_second));
  return Suspect{.cause = Cause::local_memory,
                 .estimated_share = share,
                 .evidence = fmt::format(
                     "each thread has {} bytes of local memory and {} registers; {:.0f} MB "
                     "move to and from it, most by {} at {:#06x}",
                     work.metrics().occupancy.local_bytes, work.metrics().occupancy.registers,
                     bytes / 1e6, worst.opcode, worst.offset),
                 .worst = &worst,
                 .experiment = experiment_on(work, code, name_of(Cause::local_memory),
                                             "without local memory", Edit::remove_with_addresses)};
}

/// The constant cache serves one address at a time (CUDA C++ Programming Guide, "Constant Memory").
/// These loads have no counting probes, so only the warps that queue for them show it.
std::optional<Suspect> constant_conflicts(const Workload& work) {
  constexpr double least_share = 0.2;
  const Instructions loads = work.all().where(
      [](const InstructionCounts& row) { return split(row.opcode, ".").front() == "LDC"; });
  const auto queued = [&](const InstructionCounts& row) {
    return work.samples().share_at(row, "mio_throttle");
  };
  const double share = loads.sum(queued);
  if (share < least_share) return std::nullopt;
  const InstructionCounts& worst = loads.worst(queued);
  return Suspect{.cause = Cause::constant_conflicts,
                 .estimated_share = share,
                 .evidence = fmt::format(
                     "{:.0f}% of the warps' time goes to queueing for loads such as {} at {:#06x}, "
                     "which serve one address at a time",
                     100 * share, worst.opcode, worst.offset),
                 .worst = &worst};
}

/// On an H200, two GEMMs took about twice as long with rows of 16 or 32 bytes as with 128.
std::optional<Suspect> narrow_tma(const Workload& work) {
  constexpr std::uint32_t most_row_bytes = 32;
  const std::uint32_t row_bytes = work.metrics().tma_row_bytes;
  if (row_bytes == 0 || row_bytes > most_row_bytes) return std::nullopt;
  const Instructions code = work.all().of_kind(InstructionKind::tma);
  const std::optional<Limit> limit = find_limit(work.trace());
  if (code.empty() || !limit) return std::nullopt;
  return Suspect{.cause = Cause::narrow_tma,
                 .estimated_share = (1 - limit->share_of_peak) * (1 - row_bytes / line_bytes),
                 .evidence = fmt::format("a large tensor's boxes have rows of {} bytes", row_bytes),
                 .worst = &code.worst(&InstructionCounts::executions)};
}

}  // namespace

std::vector<Suspect> find_access_suspects(const Workload& work) {
  std::vector<Suspect> suspects;
  for (const auto find : {scattered_access, bank_conflicts, atomic_contention, emulated_atomics,
                          local_memory, constant_conflicts, narrow_tma}) {
    if (auto suspect = find(work)) suspects.push_back(*std::move(suspect));
  }
  return suspects;
}

}  // namespace tuner::tracer
