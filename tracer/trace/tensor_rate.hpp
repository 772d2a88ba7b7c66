// A trace's `mma_cycles` come from the binary, so they are those of the fastest GPU of its sm
// version. Other GPUs run the same binary more slowly.
#pragma once

#include <optional>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// What the trace's `mma_cycles` must be multiplied by. Nothing if its GPU's rate is unknown.
std::optional<double> tensor_slowdown(const Trace& trace);

}  // namespace tuner::tracer
