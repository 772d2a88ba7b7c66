#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// A resident block passes through all three for each of its tiles.
enum class Stage : std::uint8_t { prologue, steady, tail };

constexpr auto names(Stage /*tag*/) { return std::array{"prologue", "steady", "tail"}; }

/// A role's main loop, by the offsets of its first and last site.
struct Loop {
  std::uint32_t head = 0;
  std::uint32_t foot = 0;
};

/// Of the loops that hold much of the role's time, the one that turns most often.
std::optional<Loop> find_main_loop(const RoleTimes& role);

/// It goes by the order of the code. Without a loop, all is steady.
Stage stage_of(const PhaseTimes& phase, const std::optional<Loop>& loop);

inline bool begins_turn(const PhaseTimes& phase, const std::optional<Loop>& loop) {
  return loop && phase.from_offset == loop->head;
}

/// The role whose time is the kernel's time: the consumers, or else the one with the most cycles.
/// A producer that waits for a free buffer is ahead, not slow. Null for a trace with no records.
const RoleTimes* pacing_role(const Trace& trace);

}  // namespace tuner::tracer
