#pragma once

#include <string>

#include "tracer/diagnose/memory_use.hpp"

namespace tuner::tracer {

/// Describes footprint, reuse, and the strides of the `most_rows` accesses with the most bytes.
std::string describe_memory(const Trace& trace, const MemoryUse& use, std::size_t most_rows);

}  // namespace tuner::tracer
