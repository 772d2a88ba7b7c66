#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::tracer {

/// Why no probe may run on a GPU, if none may. Asked before each splice.
using GpuCheck = std::function<std::optional<std::string>(const protocol::GpuIdentity&)>;

}  // namespace tuner::tracer
