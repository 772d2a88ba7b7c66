// Between the driver's launch attributes and those that a capture stores.
#pragma once

#include <vector>

#include "tracer/capture/capture.hpp"
#include "tracer/runtime/cuda/launch_call.hpp"

namespace tuner::tracer {

/// The stream's, and over them the call's own. The launch's context must be current.
LaunchAttributes attributes_of(const LaunchCall& launch);

/// With the cluster's size, and whether the launch is cooperative.
std::vector<CUlaunchAttribute> driver_attributes(const LaunchSettings& settings);

}  // namespace tuner::tracer
