// Reads DRAM's hardware counters with CUPTI's range profiler.
#pragma once

#include <functional>

#include "platform/files.hpp"
#include "tracer/metrics/metrics.hpp"

namespace tuner::tracer {

/// Counts the bytes that `launch` moves in the current context, with the library at `cupti`.
/// `prepare` comes just before it, and is not counted. Both only queue work, and may be called
/// again if one pass is not enough.
///
/// Throws std::runtime_error on any failure, and leaves the profiler as it is then. It can also
/// hang. So the process must end afterwards, and needs a deadline.
DramBytes read_dram_counters(const Path& cupti, const std::function<void()>& prepare,
                             const std::function<void()>& launch);

}  // namespace tuner::tracer
