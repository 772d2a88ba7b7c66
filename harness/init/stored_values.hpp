// Tells from machine code whether a kernel stores real numbers.
#pragma once

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::harness {

/// Whether every store to global memory takes the result of a floating-point instruction. It
/// follows registers back in the order of the listing, and is false wherever it cannot tell.
bool stores_only_reals(const tracer::nvidia::Code& code);

}  // namespace tuner::harness
