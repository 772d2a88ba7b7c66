#include <fmt/core.h>

#include <algorithm>

#include "tracer/diagnose/suspects.hpp"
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
  const bool is_plain =
      row.kind == InstructionKind::shared_load || row.kind == InstructionKind::shared_store;
  const double excess = static_cast<double>(row.wavefronts) - fewest_wavefronts(row);
  return is_plain && excess > fewest_wavefronts(row) / 4 ? excess : 0;
}

std::optional<Suspect> bank_conflicts(const Workload& work) {
  const Instructions code = work.all().where(conflicts_of);
  if (code.empty()) return std::nullopt;
  const InstructionCounts& worst = code.worst(conflicts_of);
  const double share = work.share_of_cycles(code.sum(conflicts_of));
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
      .experiment = experiment_on(work, code, name_of(Cause::bank_conflicts),
                                  "without these conflicts", Edit::conflict_free)};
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

std::optional<Suspect> local_memory(const Workload& work) {
  const Instructions code = work.all().of_kind(InstructionKind::local);
  if (code.empty()) return std::nullopt;
  const auto cost = std::bind_front(&Workload::pipe_cycles, &work);
  const double bytes = code.sum(
      [](const InstructionCounts& row) { return static_cast<double>(row.lanes) * row.lane_bytes; });
  const InstructionCounts& worst = code.worst(cost);
  const double share =
      std::max(work.share_of_cycles(code.sum(cost)),
               work.share_of_transfer(bytes, work.metrics().peaks.l2_bytes_per_second));
  return Suspect{.cause = Cause::local_memory,
                 .estimated_share = share,
                 .evidence = fmt::format(
                     "each thread has {} bytes of local memory and {} registers; {:.0f} MB "
                     "move to and from it, most by {} at {:#06x}",
                     work.metrics().occupancy.local_bytes, work.metrics().occupancy.registers,
                     bytes / 1e6, worst.opcode, worst.offset),
                 .worst = &worst,
                 .experiment = experiment_on(work, code, name_of(Cause::local_memory),
                                             "without local memory")};
}

/// Counts cannot see a cache miss. But if repeated reads of more than L2 holds arrive no faster
/// than DRAM delivers them, they come from there.
std::optional<Suspect> repeated_reads(const Workload& work) {
  const Metrics& metrics = work.metrics();
  const Instructions loads = work.all().of_kind(InstructionKind::global_load);
  const auto distinct = static_cast<double>(metrics.touched.read);
  if (loads.empty() || distinct <= 0) return std::nullopt;
  const double bytes = loads.sum(useful_bytes);
  const double reads = bytes / distinct;
  const double written = work.all().of_kind(InstructionKind::global_store).sum(useful_bytes);
  const double in_dram =
      work.share_of_transfer(bytes + written, metrics.peaks.dram_bytes_per_second());
  const bool misses = reads > 1.5 &&
                      distinct > 0.75 * static_cast<double>(metrics.peaks.l2_bytes) &&
                      in_dram > 0.65 && in_dram < 1.45;
  const double in_caches =
      std::max(work.share_of_transfer(bytes, metrics.peaks.l2_bytes_per_second),
               work.share_of_cycles(loads.sum(std::bind_front(&Workload::pipe_cycles, &work))));
  if (!misses && reads < 3) return std::nullopt;
  const Cause cause = misses ? Cause::l2_misses : Cause::small_tiles;
  const double share = (misses ? in_dram : in_caches) * (1 - 1 / reads);
  return Suspect{
      .cause = cause,
      .estimated_share = std::min(share, global_memory_share(work)),
      .largest_share = misses ? share : 2 * share,
      .evidence = fmt::format(
          "{:.1f} MB of distinct data are loaded {:.1f} times, at {:.2f} TB/s; L2 holds {:.0f} MB",
          distinct / 1e6, reads, bytes / metrics.microseconds / 1e6,
          static_cast<double>(metrics.peaks.l2_bytes) / 1e6),
      .worst = &loads.worst(useful_bytes),
      .experiment = experiment_on(work, loads, name_of(cause), "were these loads free")};
}

/// A thread that computes few outputs reads its operands from shared memory too often.
std::optional<Suspect> small_thread_tiles(const Workload& work) {
  constexpr double least_busy_share = 0.45;
  constexpr double least_reads = 6;
  const Instructions loads = work.all().of_kind(InstructionKind::shared_load);
  const auto lane_bytes = [](const InstructionCounts& row) {
    return static_cast<double>(row.lanes) * row.lane_bytes;
  };
  const double stored =
      work.all()
          .where([](const InstructionCounts& row) {
            return row.kind == InstructionKind::shared_store || row.opcode.starts_with("LDGSTS");
          })
          .sum(lane_bytes);
  // The banks serve a wide load in fewer passes if its lanes share addresses.
  const double share = work.share_of_cycles(loads.sum([](const InstructionCounts& row) {
    return std::max({static_cast<double>(row.executions), fewest_wavefronts(row) / 2,
                     useful_bytes(row) / line_bytes});
  }));
  if (share < least_busy_share || stored <= 0 || loads.sum(lane_bytes) < least_reads * stored) {
    return std::nullopt;
  }
  const Instructions code = work.all().where([](const InstructionCounts& row) {
    return row.kind == InstructionKind::shared_load || row.kind == InstructionKind::global_load;
  });
  return Suspect{
      .cause = Cause::small_tiles,
      .estimated_share = share,
      .largest_share = 1.25 * share,
      .evidence = fmt::format("each byte in shared memory is read {:.0f} times, which keeps its "
                              "banks busy for {:.0f}% of the time",
                              loads.sum(lane_bytes) / stored, 100 * std::min(share, 1.0)),
      .worst = &loads.worst(lane_bytes),
      .experiment = experiment_on(work, code, "small_thread_tiles", "were these loads free")};
}

}  // namespace

std::vector<Suspect> find_access_suspects(const Workload& work) {
  std::vector<Suspect> suspects;
  for (const auto find : {scattered_access, bank_conflicts, atomic_contention, local_memory,
                          repeated_reads, small_thread_tiles}) {
    if (auto suspect = find(work)) suspects.push_back(*std::move(suspect));
  }
  return suspects;
}

}  // namespace tuner::tracer
