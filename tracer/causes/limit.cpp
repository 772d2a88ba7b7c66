#include "tracer/causes/limit.hpp"

#include <algorithm>

#include "tracer/causes/workload.hpp"

namespace tuner::tracer {
namespace {

struct Transfer {
  double read_bytes = 0;
  double written_bytes = 0;
};

/// A kernel that uses part of each sector needs only what it asks for, and one that reads the same
/// data again needs it only once.
Transfer necessary_transfer(const Workload& work) {
  const Metrics& metrics = work.metrics();
  const auto needed = [&](InstructionKind kind, std::uint64_t touched) {
    return std::min(static_cast<double>(touched), work.all().of_kind(kind).sum(useful_bytes));
  };
  const double updated = needed(InstructionKind::global_atomic, metrics.touched.atomic);
  Transfer bytes{needed(InstructionKind::global_load, metrics.touched.read) + updated,
                 needed(InstructionKind::global_store, metrics.touched.written) + updated};
  const bool is_whole = work.all().of_kind(InstructionKind::tma).empty() && metrics.left_out == 0;
  if (metrics.necessary) {
    // A task's inputs overstate what a gather needs.
    const Transfer of_task{static_cast<double>(metrics.necessary->read),
                           static_cast<double>(metrics.necessary->written)};
    if (!is_whole) return of_task;
    return {std::min(bytes.read_bytes, of_task.read_bytes),
            std::min(bytes.written_bytes, of_task.written_bytes)};
  }
  if (!is_whole) bytes.read_bytes += static_cast<double>(metrics.tensor_map_bytes);
  return bytes;
}

bool moves_unknown_bytes(const Workload& work) {
  return !work.all().of_kind(InstructionKind::tma).empty() && !work.metrics().necessary &&
         work.metrics().tensor_map_bytes == 0;
}

struct Arithmetic {
  double flops = 0;
  double microseconds = 0;
};

double microseconds_at(double flops, double flops_per_second) {
  return flops_per_second > 0 ? 1e6 * flops / flops_per_second : 0;
}

/// Any instruction takes the slot of an FMA. Expanded divisions and accidental fp64 are faults to
/// repair, and so no part of the limit.
Arithmetic vector_arithmetic(const Workload& work) {
  const Peaks& peaks = work.metrics().peaks;
  const bool needs_fp64 = !work.has_accidental_fp64();
  const Instructions all = work.all().where([&](const InstructionCounts& row) {
    if (row.in_division) return false;
    if (row.kind == InstructionKind::fp64) return needs_fp64 && row.opcode.starts_with('D');
    return row.kind == InstructionKind::fp32 || row.kind == InstructionKind::fp16;
  });
  const double doubles = all.of_kind(InstructionKind::fp64).lanes();
  return {all.sum([](const InstructionCounts& row) {
            const double each = row.opcode.find("FMA") == std::string::npos ? 1 : 2;
            return static_cast<double>(row.lanes) * each *
                   (row.kind == InstructionKind::fp16 ? 2 : 1);
          }),
          std::max(microseconds_at(2 * (all.lanes() - doubles), peaks.fp32_flops_per_second),
                   microseconds_at(2 * doubles, peaks.fp64_flops_per_second))};
}

/// Counting probes can lack registers where accumulators fill them, so the phases count too.
Arithmetic tensor_arithmetic(const Workload& work) {
  const auto total = [&](std::uint32_t InstructionCounts::* flops) {
    return work.all().sum([&](const InstructionCounts& row) {
      return static_cast<double>(row.executions) * (row.*flops);
    });
  };
  const double counted = total(&InstructionCounts::mma_flops);
  const double in_phases = work.trace().mma_flops_in_phases();
  const double flops = work.metrics().left_out == 0 ? counted : std::max(counted, in_phases);
  const double slowness = counted > 0 ? total(&InstructionCounts::mma_dense_flops) / counted : 1;
  return {flops, microseconds_at(flops * slowness, work.metrics().peaks.tensor_flops_per_second)};
}

}  // namespace

std::optional<Limit> find_limit(const Trace& trace) {
  if (!trace.metrics || trace.metrics->instructions.empty() || !(trace.metrics->microseconds > 0)) {
    return std::nullopt;
  }
  const Workload work(trace);
  const Peaks& peaks = work.metrics().peaks;
  const Transfer transfer = necessary_transfer(work);
  const Arithmetic vector = vector_arithmetic(work);
  const Arithmetic tensor = tensor_arithmetic(work);
  const double launch = peaks.launch_microseconds;
  const double stream = peaks.stream_microseconds(transfer.read_bytes, transfer.written_bytes);
  const auto [work_microseconds, kind] =
      std::max({std::pair{stream - launch, LimitKind::memory},
                std::pair{tensor.microseconds, LimitKind::tensor},
                std::pair{vector.microseconds, LimitKind::compute}});

  // Without the bytes that TMA moves, only a limit that is nearly reached is sure to bind.
  if (moves_unknown_bytes(work) && work_microseconds < work.metrics().microseconds / 2) {
    return std::nullopt;
  }

  const Arithmetic& arithmetic =
      tensor.microseconds >= vector.microseconds && tensor.flops > 0 ? tensor : vector;
  const double bytes = transfer.read_bytes + transfer.written_bytes;
  const double microseconds = work.metrics().microseconds;
  return Limit{.kind = work_microseconds < launch ? LimitKind::launch : kind,
               .share_of_peak = std::min((launch + work_microseconds) / microseconds, 1.0),
               .microseconds = microseconds,
               .bytes = bytes,
               .flops = arithmetic.flops,
               .peak_bytes_per_second =
                   bytes > 0 && stream > 0 ? 1e6 * bytes / stream : peaks.dram_bytes_per_second(),
               .peak_flops_per_second = arithmetic.microseconds > 0
                                            ? 1e6 * arithmetic.flops / arithmetic.microseconds
                                            : peaks.fp32_flops_per_second};
}

}  // namespace tuner::tracer
