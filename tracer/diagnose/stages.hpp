#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// A block of a persistent kernel passes through all three for each of its tiles.
enum class Stage : std::uint8_t { prologue, steady, tail };

constexpr auto names(Stage /*tag*/) { return std::array{"prologue", "steady", "tail"}; }

/// A role's main loop, by the offsets of its first and last site.
struct Loop {
  std::uint32_t head = 0;
  std::uint32_t foot = 0;
};

/// Returns the loop with the most iterations among those that take much of the role's time.
std::optional<Loop> find_main_loop(const RoleTimes& role);

/// Classifies a phase by its position in the code. Without a loop, every phase is steady.
Stage stage_of(const PhaseTimes& phase, const std::optional<Loop>& loop);

inline bool begins_iteration(const PhaseTimes& phase, const std::optional<Loop>& loop) {
  return loop && phase.from_offset == loop->head;
}

/// Returns the role that determines the kernel's time: the consumers, or else the role with the
/// most cycles. A producer that waits for a buffer is ahead, not slow. Null without records.
const RoleTimes* pacing_role(const Trace& trace);

}  // namespace tuner::tracer
