#pragma once

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia::ptx {

/// The percentage of the original's instructions that `recompiled` holds in the same order, bit for
/// bit except for code offsets. The splicer reports the same measure.
double preserved_percent(const Code& original, const Code& recompiled);

}  // namespace tuner::tracer::nvidia::ptx
