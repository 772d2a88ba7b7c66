#pragma once

#include <string>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Gives the range of each recorded register, and its first values in a few blocks.
std::string describe_values(const Trace& trace);

}  // namespace tuner::tracer
