#pragma once

#include "tracer/amd/splice/body.hpp"

namespace tuner::tracer::amd {

struct Liveness {
  explicit Liveness(const Body& body);

  /// The registers that are live, in any lane, just before each instruction.
  std::vector<Registers> live;
  /// The registers that any instruction uses, or that the hardware initializes.
  Registers touched;
};

/// Returns the end of the SGPRs that the hardware may initialize, even if all inputs are enabled.
std::uint32_t scalar_inputs_end(const Descriptor& descriptor);

}  // namespace tuner::tracer::amd
