#pragma once

#include <ostream>
#include <vector>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Chrome's JSON trace format, which Perfetto reads. Each SM of each trace is a process, with
/// threads for its blocks, its kept warps and its tensor cores. Every trace starts at time 0.
void write_perfetto(const std::vector<const Trace*>& traces, std::ostream& out);

}  // namespace tuner::tracer
