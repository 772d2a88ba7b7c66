// Sums over a launch's counted instructions, and the time that they keep each unit of an SM busy.
#pragma once

#include <functional>

#include "tracer/causes/stall_samples.hpp"

namespace tuner::tracer {

/// Some of a kernel's instructions.
class Instructions {
 public:
  using Test = std::function<bool(const InstructionCounts&)>;
  using Measure = std::function<double(const InstructionCounts&)>;

  explicit Instructions(const Metrics& metrics);

  Instructions where(const Test& test) const;
  Instructions of_kind(InstructionKind kind) const;
  Instructions in_phase(const PhaseTimes& phase) const;
  double sum(const Measure& measure) const;
  double executions() const { return sum(&InstructionCounts::executions); }
  double lanes() const { return sum(&InstructionCounts::lanes); }
  bool empty() const { return rows_.empty(); }
  std::vector<std::uint32_t> offsets() const;

  /// The costliest instruction of the costliest source line. There must be one.
  const InstructionCounts& worst(const Measure& cost) const;

 private:
  std::vector<const InstructionCounts*> rows_;
};

/// The bytes that the lanes ask for. An address that several lanes share counts once.
double useful_bytes(const InstructionCounts& access);

/// "kernel.cu:12", or nothing without line information.
std::string source_of(const Metrics& metrics, const InstructionCounts& instruction);

struct PipeUse {
  const char* name = "";
  double share = 0;  ///< Of the kernel's time, on the SMs that have a block.
  Instructions users;
  Instructions::Measure cycles;
};

/// The trace must have metrics, and must outlive this.
class Workload {
 public:
  explicit Workload(const Trace& trace);

  const Trace& trace() const { return trace_; }
  const Metrics& metrics() const { return metrics_; }
  const Instructions& all() const { return all_; }
  const StallSamples& samples() const { return samples_; }

  double cycles() const;  ///< From the launch's start to its end.
  double sms_used() const;
  double resident_blocks() const;  ///< On an SM, while there are enough blocks.
  double resident_warps() const { return resident_blocks() * trace_.warps_per_block; }

  /// The share of the kernel's time that these cycles take, if the SMs share them evenly.
  double share_of_cycles(double sm_cycles) const { return sm_cycles / (sms_used() * cycles()); }
  double share_of_transfer(double bytes, double bytes_per_second) const;

  /// The cycles for which all its executions keep an SM's schedulers, or their own pipe, busy.
  static double issue_cycles(const InstructionCounts& instruction);
  double pipe_cycles(const InstructionCounts& instruction) const;
  double busy_cycles(const InstructionCounts& instruction) const;
  /// The cycles for which they hold their warps up if nothing else runs: without and with the waits
  /// for global memory.
  static double stall_cycles(const InstructionCounts& instruction);
  double latency_cycles(const InstructionCounts& instruction) const;

  /// How often warps wait for loads from global memory.
  double trips_to_memory() const { return trips_; }

  std::vector<PipeUse> pipes() const;  ///< The busiest first. Issue counts as one.

  /// Whether fp64 instructions work on values that were floats, or become floats.
  bool has_accidental_fp64() const;

  /// Returns the experiment on `subject`, dropped or not, or null.
  const Experiment* experiment(std::string_view subject) const;

 private:
  const Trace& trace_;
  const Metrics& metrics_;
  Instructions all_;
  StallSamples samples_;
  double trips_ = 0;
  double blocking_share_ = 0;
};

}  // namespace tuner::tracer
