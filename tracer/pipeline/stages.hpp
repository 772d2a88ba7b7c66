#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// A block of a persistent kernel passes through all three for each of its tiles.
enum class Stage : std::uint8_t { prologue, steady, tail };

constexpr auto names(Stage /*tag*/) { return std::array{"prologue", "steady", "tail"}; }

/// Orders sites as if each called function stood in the place of its first call.
struct CodePosition {
  std::uint32_t offset_in_kernel = 0;
  std::uint32_t offset = 0;

  auto operator<=>(const CodePosition&) const = default;
};

inline CodePosition start_of(const PhaseTimes& phase) {
  return {phase.facts.from_call_offset.value_or(phase.from_offset), phase.from_offset};
}

inline CodePosition end_of(const PhaseTimes& phase) {
  return {phase.facts.to_call_offset.value_or(phase.to_offset), phase.to_offset};
}

/// A role's main loop, by its first and last site.
struct Loop {
  CodePosition head;
  CodePosition foot;
};

/// Returns the loop with the most iterations among those that take much of the role's time.
std::optional<Loop> find_main_loop(const RoleTimes& role);

/// Classifies a phase by its position in the code. Without a loop, every phase is steady.
Stage stage_of(const PhaseTimes& phase, const std::optional<Loop>& loop);

/// Two sites can stand at one instruction, with no code between them.
inline bool is_between_twin_sites(const PhaseTimes& phase) {
  return phase.to_offset == phase.from_offset && phase.facts.code.empty();
}

inline bool begins_iteration(const PhaseTimes& phase, const std::optional<Loop>& loop) {
  return loop && start_of(phase) == loop->head && !is_between_twin_sites(phase);
}

/// Returns the role that determines the kernel's time: of those that issue MMAs, or else of all,
/// the one with the most cycles. A producer that waits for a buffer is ahead, not slow. Null
/// without records.
const RoleTimes* pacing_role(const Trace& trace);

/// The newest kind of MMA that the kernel ran.
MmaKind mma_kind_of(const Trace& trace);

}  // namespace tuner::tracer
