#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tracer/runtime/protocol.hpp"

namespace tuner::harness {

/// Why no probe may run on a GPU, if none may. Asked before each splice.
using GpuCheck = std::function<std::optional<std::string>(const tracer::protocol::GpuIdentity&)>;

}  // namespace tuner::harness
