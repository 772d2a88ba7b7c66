#include "tracer/causes/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace tuner::tracer {
namespace {

using Kind = InstructionKind;

/// The compiler's subroutines are not counted. Its divisions and powers are about this long.
constexpr double instructions_in_call = 60;

// These latencies are roughly those of sm_80 and sm_90.
constexpr double global_latency_cycles = 500;
constexpr double queued_latency_cycles = 20;

bool is_call(const InstructionCounts& instruction) {
  return instruction.opcode.starts_with("CALL") &&
         (instruction.in_division || instruction.kind == Kind::fp64);
}

double instructions_run(const InstructionCounts& instruction) {
  return static_cast<double>(instruction.executions) *
         (is_call(instruction) ? instructions_in_call : 1);
}

bool uses_l1(const InstructionCounts& row) {
  return is_global(row.kind) || is_shared(row.kind) || row.kind == Kind::local ||
         row.kind == Kind::shuffle;
}

/// The banks serve two groups of lanes in one pass if the lanes share addresses.
bool is_wide_broadcast(const InstructionCounts& row) {
  return row.kind == Kind::shared_load && row.lane_bytes > 4 && row.addresses > 0 &&
         row.addresses <= row.lanes / 2;
}

bool converts_precision(const InstructionCounts& row) {
  return row.opcode.starts_with("F2F.F64.F") || row.opcode.starts_with("F2F.F32.F64");
}

}  // namespace

Instructions::Instructions(const Metrics& metrics) {
  for (const InstructionCounts& row : metrics.instructions) rows_.push_back(&row);
}

Instructions Instructions::where(const Test& test) const {
  Instructions chosen = *this;
  std::erase_if(chosen.rows_, [&](const InstructionCounts* row) { return !test(*row); });
  return chosen;
}

Instructions Instructions::of_kind(InstructionKind kind) const {
  return where([&](const InstructionCounts& row) { return row.kind == kind; });
}

Instructions Instructions::in_phase(const PhaseTimes& phase) const {
  return where([&](const InstructionCounts& row) { return phase.facts.holds(row.offset); });
}

double Instructions::sum(const Measure& measure) const {
  double total = 0;
  for (const InstructionCounts* row : rows_) total += measure(*row);
  return total;
}

std::vector<std::uint32_t> Instructions::offsets() const {
  std::vector<std::uint32_t> offsets(rows_.size());
  std::ranges::transform(rows_, offsets.begin(), &InstructionCounts::offset);
  return offsets;
}

const InstructionCounts& Instructions::worst(const Measure& cost) const {
  std::map<std::int32_t, double> by_line;
  for (const InstructionCounts* row : rows_) by_line[row->line] += cost(*row);
  return *std::ranges::max(rows_, {}, [&](const InstructionCounts* row) {
    return std::pair(by_line.at(row->line), cost(*row));
  });
}

double useful_bytes(const InstructionCounts& access) {
  return static_cast<double>(access.addresses > 0 ? access.addresses : access.lanes) *
         access.lane_bytes;
}

std::string source_of(const Metrics& metrics, const InstructionCounts& instruction) {
  if (instruction.line == InstructionCounts::no_line) return "";
  const SourceText& line = metrics.lines.at(static_cast<std::size_t>(instruction.line));
  return fmt::format("{}:{}", line.file, line.line);
}

// NOLINTNEXTLINE(bugprone-unchecked-optional-access): the header asks for metrics.
Workload::Workload(const Trace& trace)
    : trace_(trace), metrics_(trace.metrics.value()), all_(metrics_), samples_(trace.sampling) {
  // A wait in a loop blocks only once if its load lies outside.
  const double waits = all_.where(&InstructionCounts::awaits_load).executions();
  trips_ = std::min(waits, all_.of_kind(Kind::global_load).executions());
  blocking_share_ = waits > 0 ? trips_ / waits : 0;
}

double Workload::cycles() const {
  const double megahertz =
      trace_.sm_megahertz > 0 ? trace_.sm_megahertz : metrics_.peaks.sm_megahertz;
  return std::max(metrics_.microseconds * megahertz, 1.0);
}

double Workload::sms_used() const {
  return std::max(std::min<double>(static_cast<double>(trace_.blocks), metrics_.occupancy.sms),
                  1.0);
}

double Workload::resident_blocks() const {
  const double each = std::ceil(static_cast<double>(trace_.blocks) / sms_used());
  return std::max(std::min<double>(each, metrics_.occupancy.blocks), 1.0);
}

double Workload::share_of_transfer(double bytes, double bytes_per_second) const {
  return bytes_per_second > 0 ? 1e6 * bytes / bytes_per_second / metrics_.microseconds : 0;
}

double Workload::issue_cycles(const InstructionCounts& instruction) {
  return instructions_run(instruction) / schedulers_in_sm;
}

double Workload::pipe_cycles(const InstructionCounts& instruction) const {
  const Peaks& peaks = metrics_.peaks;
  const double runs = instructions_run(instruction);
  const auto at_rate = [&](double lanes_per_second) {
    const double sm_cycles_per_second = 1e6 * peaks.sm_megahertz * metrics_.occupancy.sms;
    return lanes_per_second > 0 ? runs * trace_.lanes * sm_cycles_per_second / lanes_per_second : 0;
  };
  switch (instruction.kind) {
    case Kind::fp32:
    case Kind::fp16:
      return at_rate(peaks.fp32_flops_per_second / 2);
    case Kind::fp64:
      // Conversions run at the special functions' rate, unless fp64 itself is slower.
      return std::max(at_rate(peaks.fp64_flops_per_second / 2),
                      instruction.opcode.starts_with('D') || is_call(instruction)
                          ? 0
                          : at_rate(peaks.special_operations_per_second));
    case Kind::special:
      return at_rate(peaks.special_operations_per_second);
    case Kind::integer:
      return runs / 2;  // An SM has 64 integer lanes.
    case Kind::local:
      return static_cast<double>(std::max(instruction.wavefronts, instruction.executions)) *
             std::max(instruction.lane_bytes / 4.0, 1.0);
    default:
      if (!uses_l1(instruction)) return 0;
      if (is_wide_broadcast(instruction)) return static_cast<double>(instruction.wavefronts) / 2;
      return static_cast<double>(std::max(instruction.wavefronts, instruction.executions));
  }
}

double Workload::busy_cycles(const InstructionCounts& instruction) const {
  return std::max(issue_cycles(instruction), pipe_cycles(instruction));
}

double Workload::stall_cycles(const InstructionCounts& instruction) {
  const bool is_queued = instruction.kind == Kind::special || instruction.kind == Kind::shuffle ||
                         instruction.kind == Kind::shared_load || instruction.kind == Kind::local;
  return instructions_run(instruction) *
         (std::max(instruction.stall_cycles, 1U) + (is_queued ? queued_latency_cycles : 0));
}

double Workload::latency_cycles(const InstructionCounts& instruction) const {
  const double waits =
      instruction.awaits_load ? blocking_share_ * static_cast<double>(instruction.executions) : 0;
  return stall_cycles(instruction) + waits * global_latency_cycles;
}

std::vector<PipeUse> Workload::pipes() const {
  std::vector<PipeUse> pipes{
      {"instruction issue", share_of_cycles(all_.sum(issue_cycles)), all_, issue_cycles}};
  const auto add = [&](const char* name, const Instructions& users) {
    const auto cycles = std::bind_front(&Workload::pipe_cycles, this);
    pipes.push_back({name, share_of_cycles(users.sum(cycles)), users, cycles});
  };
  add("the fp32 pipe", all_.where([](const InstructionCounts& row) {
    return row.kind == Kind::fp32 || row.kind == Kind::fp16;
  }));
  add("the fp64 pipe", all_.of_kind(Kind::fp64));
  add("the special function pipe", all_.of_kind(Kind::special));
  // IMAD runs on the FMA pipe.
  add("the integer pipe", all_.where([](const InstructionCounts& row) {
    return row.kind == Kind::integer && !row.opcode.starts_with("IMAD");
  }));
  add("the load and store pipe", all_.where(uses_l1));
  std::ranges::stable_sort(pipes, std::greater(), &PipeUse::share);
  return pipes;
}

bool Workload::has_accidental_fp64() const {
  // A kernel on doubles may convert a scalar argument once.
  constexpr double least_share = 0.001;
  const Instructions doubles = all_.of_kind(Kind::fp64);
  const double wide_accesses = all_.where([](const InstructionCounts& row) {
                                     return is_global(row.kind) && row.lane_bytes >= 8;
                                   })
                                   .lanes();
  const double conversions = doubles.where(converts_precision).lanes();
  return conversions > least_share * doubles.lanes() && conversions >= wide_accesses;
}

const Experiment* Workload::experiment(std::string_view subject) const {
  const auto found = std::ranges::find(metrics_.experiments, subject, &Experiment::subject);
  return found == metrics_.experiments.end() ? nullptr : &*found;
}

}  // namespace tuner::tracer
