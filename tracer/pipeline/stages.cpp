#include "tracer/pipeline/stages.hpp"

#include <algorithm>
#include <map>

namespace tuner::tracer {
namespace {

constexpr double least_share_of_main_loop = 0.15;

/// Traces of release 0.1 do not store the kind. There, only `wgmma` has phases of its own.
MmaKind mma_kind_in(const PhaseTimes& phase) {
  if (phase.facts.mma_kind != MmaKind::none) return phase.facts.mma_kind;
  if (phase.facts.has_unsized_mma) return MmaKind::tensor_memory;
  if (phase.kind == PhaseKind::tensor_issue) return MmaKind::warpgroup;
  return phase.facts.mma_flops > 0 ? MmaKind::warp : MmaKind::none;
}

MmaKind newest_mma_kind(const RoleTimes& role) {
  MmaKind kind = MmaKind::none;
  for (const PhaseTimes& phase : role.phases) kind = std::max(kind, mma_kind_in(phase));
  return kind;
}

}  // namespace

std::optional<Loop> find_main_loop(const RoleTimes& role) {
  struct Candidate {
    CodePosition foot;
    std::uint64_t turns = 0;
  };
  std::map<CodePosition, Candidate> by_head;
  for (const PhaseTimes& phase : role.phases) {
    if (end_of(phase) > start_of(phase) || is_between_twin_sites(phase)) continue;
    Candidate& candidate = by_head[end_of(phase)];
    candidate.foot = std::max(candidate.foot, start_of(phase));
    candidate.turns += phase.count;
  }
  std::optional<Loop> best;
  std::uint64_t most_iterations = 0;
  for (const auto& [head, candidate] : by_head) {
    if (candidate.turns <= most_iterations) continue;
    const Loop loop{head, candidate.foot};
    double cycles = 0;
    for (const PhaseTimes& phase : role.phases) {
      if (stage_of(phase, loop) == Stage::steady) cycles += static_cast<double>(phase.total_cycles);
    }
    if (cycles < least_share_of_main_loop * static_cast<double>(role.total_cycles)) continue;
    best = loop;
    most_iterations = candidate.turns;
  }
  return best;
}

Stage stage_of(const PhaseTimes& phase, const std::optional<Loop>& loop) {
  if (!loop) return Stage::steady;
  if (start_of(phase) < loop->head) return Stage::prologue;
  const bool stays = end_of(phase) >= loop->head && end_of(phase) <= loop->foot;
  return start_of(phase) <= loop->foot && stays ? Stage::steady : Stage::tail;
}

const RoleTimes* pacing_role(const Trace& trace) {
  const auto found = std::ranges::max_element(trace.roles, {}, [](const RoleTimes& role) {
    return std::pair(role.name == Role::consumer || newest_mma_kind(role) != MmaKind::none,
                     role.total_cycles);
  });
  return found == trace.roles.end() || found->total_cycles == 0 ? nullptr : &*found;
}

MmaKind mma_kind_of(const Trace& trace) {
  MmaKind kind = MmaKind::none;
  for (const RoleTimes& role : trace.roles) kind = std::max(kind, newest_mma_kind(role));
  return kind;
}

}  // namespace tuner::tracer
