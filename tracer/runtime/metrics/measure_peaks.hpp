#pragma once

#include "tracer/metrics/peaks.hpp"

namespace tuner::tracer {

/// Returns the peaks of the current context's GPU: from the user's cache, or else measured, which
/// takes about 300 ms. Throws std::runtime_error if the GPU fails.
Peaks measure_peaks();

}  // namespace tuner::tracer
