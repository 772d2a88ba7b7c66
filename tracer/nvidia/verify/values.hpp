#pragma once

#include <optional>

#include "tracer/nvidia/verify/subject.hpp"

namespace tuner::tracer::nvidia {

/// Neither the kernel nor a probe may lose a value to the other, on any path.
std::optional<Fault> check_values(const Subject& subject);

}  // namespace tuner::tracer::nvidia
