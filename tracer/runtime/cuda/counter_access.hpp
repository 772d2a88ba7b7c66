// Access to the GPU's hardware counters, which a machine may forbid and only one process can have.
#pragma once

#include <cupti_result.h>

#include <string>

namespace tuner::tracer {

/// Throws Unavailable with a short reason, unless `status` is success. `step` follows "could not".
void require_counters(CUptiResult status, const char* step);

/// Names the MachineLock on the counters of the current context's GPU.
std::string counters_lock_name();

}  // namespace tuner::tracer
