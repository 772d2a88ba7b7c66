// A trace's `mma_cycles` are derived from the binary, so they assume the fastest GPU of its SM
// version. Other GPUs run the same MMAs more slowly.
#pragma once

#include <optional>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Returns the factor for the trace's `mma_cycles`, or nothing if the GPU's rate is unknown.
std::optional<double> tensor_slowdown(const Trace& trace);

}  // namespace tuner::tracer
