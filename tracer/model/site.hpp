#pragma once

#include <compare>
#include <cstdint>

#include "tracer/model/control_flow.hpp"

namespace tuner::tracer {

/// A point in front of an instruction.
struct Site {
  /// Which control flow passes the site. One instruction's sites are laid out in this order.
  enum class Arrivals : std::uint8_t {
    from_above,  ///< Jumps to the instruction skip the site.
    all,
    exiting,  ///< The instruction is an EXIT, and the site counts only if that is taken.
  };

  std::size_t instruction = 0;
  Arrivals arrivals = Arrivals::all;

  auto operator<=>(const Site&) const = default;
};

/// Whether the warp can reach this successor by a jump, and so skip a site that is `from_above`.
inline bool is_jump(const ControlFlow& flow, std::size_t at, std::size_t successor) {
  return successor != at + 1 || !flow.falls_through(at) || flow.jump(at) == successor;
}

/// A shorter region would mostly measure its own probe.
constexpr std::size_t shortest_phase_instructions = 12;

}  // namespace tuner::tracer
