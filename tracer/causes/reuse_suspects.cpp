#include <fmt/core.h>

#include <algorithm>

#include "tracer/causes/suspects.hpp"

namespace tuner::tracer {
namespace {

/// The flops for each byte loaded in a GEMM with tiles of 128 by 256 in 16 bits, and of 128 by 128
/// in fp32. Libraries use such tiles.
constexpr double good_tensor_intensity = 85;
constexpr double good_vector_intensity = 32;
constexpr double least_reads = 3;
constexpr double least_reads_from_dram = 1.5;

struct Reads {
  explicit Reads(const Workload& work)
      : loads(work.all().of_kind(InstructionKind::global_load)),
        distinct_bytes(static_cast<double>(work.metrics().touched.read)),
        bytes(loads.sum(useful_bytes)),
        times(distinct_bytes > 0 ? bytes / distinct_bytes : 0) {}

  std::string describe(const Metrics& metrics) const {
    return fmt::format("{:.1f} MB of distinct data are loaded {:.1f} times, at {:.2f} TB/s",
                       distinct_bytes / 1e6, times, bytes / metrics.microseconds / 1e6);
  }

  Instructions loads;
  double distinct_bytes;
  double bytes;
  double times;
};

std::optional<Suspect> counted_l2_misses(const Workload& work, const Reads& reads,
                                         const DramBytes& dram) {
  const Metrics& metrics = work.metrics();
  // Atomics and TMA read from DRAM too.
  const double distinct_bytes =
      reads.distinct_bytes + static_cast<double>(metrics.touched.atomic + metrics.tensor_map_bytes);
  const auto read_bytes = static_cast<double>(dram.read);
  if (reads.times == 0 || read_bytes < least_reads_from_dram * distinct_bytes) return std::nullopt;
  const double all_bytes = read_bytes + static_cast<double>(dram.written);
  const double busy = work.share_of_transfer(all_bytes, metrics.peaks.dram_bytes_per_second());
  const double share = std::min(busy, 1.0) * (read_bytes - distinct_bytes) / all_bytes;
  return Suspect{
      .cause = Cause::l2_misses,
      .estimated_share = share,
      .largest_share = 1.2 * share,
      .evidence = fmt::format("hardware counters saw {:.1f} MB read from DRAM, {:.1f} times the "
                              "{:.1f} MB of distinct data; L2 holds {:.0f} MB",
                              read_bytes / 1e6, read_bytes / distinct_bytes, distinct_bytes / 1e6,
                              static_cast<double>(metrics.peaks.l2_bytes) / 1e6),
      .worst = &reads.loads.worst(useful_bytes),
      .experiment = splitting_experiment(global_memory_subject)};
}

/// Counts cannot see a cache miss. But if repeated reads of more than L2 holds take the time, and
/// arrive no faster than DRAM delivers them, they come from there.
std::optional<Suspect> inferred_l2_misses(const Workload& work, const Reads& reads) {
  const Peaks& peaks = work.metrics().peaks;
  const auto l2_bytes = static_cast<double>(peaks.l2_bytes);
  const double written = work.all().of_kind(InstructionKind::global_store).sum(useful_bytes);
  const double share = work.share_of_transfer(reads.bytes + written, peaks.dram_bytes_per_second());
  if (reads.times < least_reads_from_dram || reads.distinct_bytes < 0.75 * l2_bytes ||
      share < 0.65 || share > 1.45 || global_memory_share(work) < 0.45) {
    return std::nullopt;
  }
  return Suspect{
      .cause = Cause::l2_misses,
      .estimated_share = share * (reads.bytes - reads.distinct_bytes) / (reads.bytes + written),
      .largest_share = 1.2 * share * (reads.bytes - reads.distinct_bytes) / (reads.bytes + written),
      .evidence = fmt::format("{}, which is DRAM's rate; L2 holds {:.0f} MB",
                              reads.describe(work.metrics()), l2_bytes / 1e6),
      .worst = &reads.loads.worst(useful_bytes),
      .experiment = splitting_experiment(global_memory_subject)};
}

/// The flops for each byte loaded, as a share of what good tiles reach.
double relative_intensity(const Workload& work, const Reads& reads) {
  const double tensor = work.all().sum([](const InstructionCounts& row) {
    return static_cast<double>(row.executions) *
           (row.mma_dense_flops > 0 ? row.mma_dense_flops : row.mma_flops);
  });
  const double vector = 2 * work.all().of_kind(InstructionKind::fp32).lanes();
  return (tensor > 0 ? tensor / good_tensor_intensity : vector / good_vector_intensity) /
         reads.bytes;
}

/// All that brings operands to the arithmetic shrinks with larger tiles: the loads, their way
/// through shared memory, and its barriers.
std::optional<Suspect> small_tiles(const Workload& work, const Reads& reads) {
  if (reads.times < least_reads || reduces_through_shared_memory(work)) return std::nullopt;
  const double intensity = relative_intensity(work, reads);
  if (intensity > 0.6) return std::nullopt;
  const Instructions supply = work.all().where([](const InstructionCounts& row) {
    return row.kind == InstructionKind::global_load || row.kind == InstructionKind::shared_load ||
           row.kind == InstructionKind::shared_store || row.kind == InstructionKind::barrier;
  });
  const double repairable = 1 - std::max(intensity, 1 / reads.times);
  const double busy =
      std::max(work.share_of_transfer(reads.bytes, work.metrics().peaks.l2_bytes_per_second),
               work.share_of_cycles(supply.sum(std::bind_front(&Workload::pipe_cycles, &work))));
  // Where no experiment can free the operands, that on global memory may still bound their cost.
  const double in_shared = work.share_of_cycles(
      supply.where([](const InstructionCounts& row) { return is_shared(row.kind); }).executions());
  return Suspect{
      .cause = Cause::small_tiles,
      .estimated_share = std::min({busy, global_memory_share(work) + in_shared, 1.0}) * repairable,
      // Loads that leave L1 and L2 idle are slow for another reason.
      .largest_share = 2 * busy,
      .repairable_share = repairable,
      .evidence =
          fmt::format("{}; bringing operands in keeps L1 or L2 busy for {:.0f}% of the time",
                      reads.describe(work.metrics()), 100 * std::min(busy, 1.0)),
      .worst = &reads.loads.worst(useful_bytes),
      .experiment = experiment_on(work, supply, name_of(Cause::small_tiles),
                                  "were the operands free", Edit::remove_with_addresses)};
}

}  // namespace

bool may_miss_l2(const Workload& work) {
  const Reads reads(work);
  return reads.times >= least_reads_from_dram &&
         reads.distinct_bytes > 0.5 * static_cast<double>(work.metrics().peaks.l2_bytes);
}

std::vector<Suspect> find_reuse_suspects(const Workload& work) {
  const Reads reads(work);
  const std::optional<DramBytes>& dram = work.metrics().dram;
  const auto misses =
      dram ? counted_l2_misses(work, reads, *dram) : inferred_l2_misses(work, reads);
  const auto tiles = small_tiles(work, reads);
  std::vector<Suspect> suspects;
  if (misses) suspects.push_back(*misses);
  // Counters also see misses that cost little, and those must not hide small tiles.
  if (tiles && (!misses || (dram && tiles->estimated_share > misses->estimated_share))) {
    suspects.push_back(*tiles);
  }
  return suspects;
}

}  // namespace tuner::tracer
