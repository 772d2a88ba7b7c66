#pragma once

#include "tracer/amd/splice/body.hpp"

namespace tuner::tracer::amd {

struct Liveness {
  explicit Liveness(const Body& body);

  /// Just before each instruction: those whose value, in any lane, may yet be read.
  std::vector<Registers> live;
  /// By any instruction, or by the hardware at the start.
  Registers touched;
};

/// The SGPRs up to here can hold a value at the entry, whichever the descriptor asks for.
std::uint32_t scalar_inputs_end(const Descriptor& descriptor);

}  // namespace tuner::tracer::amd
