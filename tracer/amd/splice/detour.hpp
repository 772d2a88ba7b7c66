// The verifier's checks on the new instructions that a wave runs between two of the kernel's own.
// All throw InputError at the first fault.
#pragma once

#include "tracer/amd/splice/liveness.hpp"

namespace tuner::tracer::amd {

struct Detour {
  const Body& original;
  const Liveness& liveness;
  const Descriptor& descriptor;  ///< The spliced kernel's descriptor.
  std::size_t goal;              ///< The original instruction at which the detour ends.
  bool is_entry;
  std::vector<const Instruction*> steps;
};

/// Checks that the descriptor grants every register used, and that live registers are preserved.
void check_values(const Detour& detour);

/// Checks the waits for hazards, by rules that are stricter than any target's: see
/// docs/reference/amd.md.
void check_waits(const Detour& detour);

}  // namespace tuner::tracer::amd
