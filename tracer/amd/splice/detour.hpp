// The verifier's checks on the new instructions that a wave runs between two of the kernel's own.
// All throw InputError at the first fault.
#pragma once

#include "tracer/amd/splice/liveness.hpp"

namespace tuner::tracer::amd {

struct Detour {
  const Body& original;
  const Liveness& liveness;
  const Descriptor& descriptor;  ///< The new one.
  std::size_t goal;              ///< The instruction of the original that it ends at.
  bool is_entry;
  std::vector<const Instruction*> steps;
};

/// Every register is granted, and each that is live at the goal holds what it held before.
void check_values(const Detour& detour);

/// The rules are stricter than any target's: see docs/amd.md.
void check_waits(const Detour& detour);

}  // namespace tuner::tracer::amd
