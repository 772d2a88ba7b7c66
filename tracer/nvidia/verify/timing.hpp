#pragma once

#include <optional>

#include "tracer/nvidia/verify/subject.hpp"

namespace tuner::tracer::nvidia {

/// Every latency and scoreboard that involves a probe must be covered, on every path.
std::optional<Fault> check_timing(const Subject& subject);

}  // namespace tuner::tracer::nvidia
