#include "tracer/diagnose/phase_work.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/text.hpp"

namespace tuner::tracer {
namespace {

constexpr double least_memory_share = 0.3;
constexpr double least_line_share = 0.25;

/// Returns the phase itself, or for a wait the work that it awaits. Returns null if that is
/// unknown.
const PhaseTimes* find_working_phase(const Explanation& explanation, const PhaseTimes& phase) {
  if (!is_wait(phase.kind)) return &phase;
  const auto& waker = std::ranges::find(explanation.phases, &phase, &PhaseAccount::phase)->waker;
  return waker && !waker->with_copy && !is_wait(waker->phase->kind) ? waker->phase : nullptr;
}

/// The samples of a wait at a barrier lie on the next instruction, which is in the next phase.
double cost_of(const Workload& work, const InstructionCounts& row) {
  const StallSamples& samples = work.samples();
  return samples.empty() ? work.latency_cycles(row)
                         : samples.share_at(row) - samples.share_at(row, "barrier");
}

double memory_cost_of(const Workload& work, const InstructionCounts& row) {
  const bool moves_data = is_global(row.kind) || is_shared(row.kind) ||
                          row.kind == InstructionKind::local || row.kind == InstructionKind::tma ||
                          row.awaits_load;
  return moves_data ? cost_of(work, row) : work.samples().share_at(row, "membar");
}

std::string describe_costliest_line(const Workload& work, const Instructions& code,
                                    const Instructions::Measure& cost) {
  const InstructionCounts& worst = code.worst(cost);
  if (worst.line == InstructionCounts::no_line) return "";
  const double share =
      code.where([&](const InstructionCounts& row) { return row.line == worst.line; }).sum(cost) /
      code.sum(cost);
  if (share < least_line_share) return "";
  const std::string& text = work.metrics().lines.at(static_cast<std::size_t>(worst.line)).text;
  return fmt::format("; {:.0f}% of that work is {}{}", 100 * share,
                     source_of(work.metrics(), worst),
                     text.empty() ? "" : fmt::format(", `{}`", clip(trim(text), 90)));
}

}  // namespace

void look_into_phase(const Workload& work, const Explanation& explanation, Finding& finding) {
  constexpr std::array causes{Cause::memory, Cause::math, Cause::prologue, Cause::epilogue};
  if (finding.phase == nullptr || std::ranges::count(causes, finding.cause) == 0) return;
  const PhaseTimes* phase = find_working_phase(explanation, *finding.phase);
  if (phase == nullptr) return;
  const Instructions code = work.all().in_phase(*phase);
  const auto cost = std::bind_front(cost_of, std::cref(work));
  if (!(code.sum(cost) > 0)) return;
  finding.evidence += describe_costliest_line(work, code, cost);
  if (finding.cause == Cause::memory && code.sum(std::bind_front(memory_cost_of, std::cref(work))) <
                                            least_memory_share * code.sum(cost)) {
    finding.cause = Cause::math;
  }
}

}  // namespace tuner::tracer
