// Converts between the driver's launch attributes and those that a capture stores.
#pragma once

#include <vector>

#include "tracer/capture/capture.hpp"
#include "tracer/runtime/cuda/launch_call.hpp"

namespace tuner::tracer {

/// The call's attributes override the stream's. The launch's context must be current.
LaunchAttributes attributes_of(const LaunchCall& launch);

/// The result includes the cluster dimensions and the cooperative flag.
std::vector<CUlaunchAttribute> driver_attributes(const LaunchSettings& settings);

}  // namespace tuner::tracer
