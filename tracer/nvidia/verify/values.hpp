#pragma once

#include <optional>

#include "tracer/nvidia/verify/subject.hpp"

namespace tuner::tracer::nvidia {

/// Checks that on no path does a probe clobber a kernel value, or the kernel a probe value.
std::optional<Fault> check_values(const Subject& subject);

}  // namespace tuner::tracer::nvidia
