#pragma once

#include <string>

#include "tracer/diagnose/explanation.hpp"
#include "tracer/report/filter.hpp"

namespace tuner::tracer {

/// Describes in full what the filter selects. Phases chosen by `phase` are shown with their code.
std::string describe_detail(const Explanation& explanation, const Filter& filter);

}  // namespace tuner::tracer
