// Runs rewritten binaries on captures for `tuner trace`. One process serves one capture after
// another, since a new context costs more than most kernels' counts.
#pragma once

#include <string>

#include "platform/files.hpp"

namespace tuner::tracer {

/// Answers the requests of tracer/runtime/protocol/serving.hpp on the GPU `card`. Exits when the
/// other side disconnects, after a fault or a hang, or after it has read hardware counters.
[[noreturn]] void serve_launches(const Path& socket, const std::string& card);

}  // namespace tuner::tracer
