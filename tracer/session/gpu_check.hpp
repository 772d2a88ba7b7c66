#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::tracer {

/// Runs before each splice, and returns a reason if probes must not run on the GPU.
using GpuCheck = std::function<std::optional<std::string>(const protocol::GpuIdentity&)>;

}  // namespace tuner::tracer
