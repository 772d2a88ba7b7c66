#pragma once

#include <string>

#include "tracer/diagnose/explanation.hpp"
#include "tracer/report/filter.hpp"

namespace tuner::tracer {

/// All that is known of the part that the filter picks. A phase that is named comes with its code.
std::string describe_detail(const Explanation& explanation, const Filter& filter);

}  // namespace tuner::tracer
