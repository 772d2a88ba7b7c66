#include "tracer/diagnose/stages.hpp"

#include <algorithm>
#include <map>

namespace tuner::tracer {
namespace {

constexpr double least_share_of_main_loop = 0.15;

}  // namespace

std::optional<Loop> find_main_loop(const RoleTimes& role) {
  struct Candidate {
    std::uint32_t foot = 0;
    std::uint64_t turns = 0;
  };
  std::map<std::uint32_t, Candidate> by_head;
  for (const PhaseTimes& phase : role.phases) {
    if (phase.to_offset > phase.from_offset) continue;
    // Two sites can stand at one instruction, with no code between them.
    if (phase.to_offset == phase.from_offset && phase.facts.code.empty()) continue;
    Candidate& candidate = by_head[phase.to_offset];
    candidate.foot = std::max(candidate.foot, phase.from_offset);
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
  if (phase.from_offset < loop->head) return Stage::prologue;
  const bool stays = phase.to_offset >= loop->head && phase.to_offset <= loop->foot;
  return phase.from_offset <= loop->foot && stays ? Stage::steady : Stage::tail;
}

const RoleTimes* pacing_role(const Trace& trace) {
  const auto found = std::ranges::max_element(trace.roles, {}, [](const RoleTimes& role) {
    return std::pair(role.name == Role::consumer, role.total_cycles);
  });
  return found == trace.roles.end() || found->total_cycles == 0 ? nullptr : &*found;
}

}  // namespace tuner::tracer
