#pragma once

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia::ptx {

/// The most of the original's instructions that the other code holds in the same order, with every
/// bit but a code offset. That is the splicer's measure too.
double preserved_percent(const Code& original, const Code& recompiled);

}  // namespace tuner::tracer::nvidia::ptx
