#pragma once

#include <string>

#include "tracer/diagnose/memory_use.hpp"

namespace tuner::tracer {

/// Footprint, reuse, and the order of the `most_rows` accesses that move the most.
std::string describe_memory(const Trace& trace, const MemoryUse& use, std::size_t most_rows);

}  // namespace tuner::tracer
