// Tells from machine code whether a kernel stores only floating-point values.
#pragma once

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::harness {

/// Whether every global store takes the result of a floating-point instruction. It follows
/// registers backwards in listing order, and returns false whenever it cannot tell.
bool stores_only_floats(const tracer::nvidia::Code& code);

}  // namespace tuner::harness
