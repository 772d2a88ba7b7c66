// The analysis of a trace from which all text, JSON, pictures and differences are made. Totals come
// from all warps; overlap and wait edges come from the kept warps.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tracer/causes/cause.hpp"
#include "tracer/causes/limit.hpp"
#include "tracer/causes/line_costs.hpp"
#include "tracer/diagnose/chip_use.hpp"
#include "tracer/diagnose/memory_use.hpp"
#include "tracer/pipeline/stages.hpp"

namespace tuner::tracer {

struct StallShare {
  std::string reason;
  double share = 0;
};

/// What ended most of a wait's blocked time.
struct Waker {
  const RoleTimes* role = nullptr;
  const PhaseTimes* phase = nullptr;
  bool with_copy = false;
  std::int64_t latency_cycles = 0;  ///< Median, from the arrival or the TMA load's issue.
  // These are set for TMA loads whose producer ran out of buffers.
  std::uint32_t buffers = 0;
  const PhaseTimes* release = nullptr;
  std::int64_t held_cycles = 0;  ///< Median, from a buffer's last use to its release.
};

struct PhaseAccount {
  const RoleTimes* role = nullptr;
  const PhaseTimes* phase = nullptr;
  Stage stage = Stage::steady;
  double share = 0;  ///< Of its role's time.
  /// The share of the kernel's time that is charged to this phase while no MMA runs.
  double exposed = 0;
  std::map<Cause, double> exposed_by_cause;
  std::optional<double> overlap;  ///< The share of its own time in which MMAs run.
  std::optional<double> blocked;  ///< For a barrier wait, the share of passes that blocked.
  std::optional<Waker> waker;
  std::vector<StallShare> stalls;  ///< Largest first.
};

/// The average iteration of the pacing role's main loop.
struct LoopIteration {
  double cycles = 0;
  double flops = 0;  ///< Of one warp.
};

struct TensorUse {
  double flops = 0;
  std::optional<double> busy_share;  ///< Of the whole chip's time. Unknown without a peak rate.
  std::optional<double> softmax_overlap;
  std::optional<double> epilogue_overlap;
};

struct PathShare {
  std::string name;  ///< A role, "TMA loads in flight" or "cp.async in flight".
  double share = 0;
};

struct Finding {
  Cause cause = Cause::math;
  double gain_share = 0;  ///< The largest share of the kernel's time that a fix could save.
  std::string title{};
  std::string evidence;
  std::string remedy{};
  const PhaseTimes* phase = nullptr;       ///< The phase that loses most, if a phase is the cause.
  std::string source{};                    ///< "kernel.cu:12"; empty without line information.
  const Experiment* experiment = nullptr;  ///< What measured the gain. Without it, an estimate.
  const Experiment* dropped = nullptr;     ///< An experiment that gave no time.
};

/// The trace must outlive it. Idle SMs, busy tensor cores and exposed phases add up to 100%.
struct Explanation {
  const Trace* trace = nullptr;
  double microseconds = 0;  ///< The unprobed launch's time, or else the trace's span.
  std::optional<Limit> limit;
  std::vector<LineCost> lines;  ///< In the order of the source.
  const RoleTimes* pacing = nullptr;
  std::size_t sampled_sms = 0;
  std::size_t sampled_blocks = 0;
  std::vector<PhaseAccount> phases;  ///< By role, in the order of the code.
  std::optional<LoopIteration> turn;
  std::vector<PathShare> critical_path;  ///< Through the main loop, largest first.
  bool has_mma = false;
  std::optional<TensorUse> tensor;
  std::optional<std::string> tensor_notice;  ///< Why a kernel with MMAs has no busy share.
  std::vector<std::uint32_t> tile_turns;     ///< Loop iterations of each tile on one SM.
  std::optional<MemoryUse> memory;
  std::optional<ChipUse> chip;
  std::vector<std::string> warnings;  ///< Why the trace may not show the unprobed kernel.
  std::vector<Finding> findings;      ///< Largest first.

  double busy_share() const { return tensor ? tensor->busy_share.value_or(0) : 0; }
};

Explanation explain(const Trace& trace);
Explanation explain(const Trace&& trace) = delete;

}  // namespace tuner::tracer
