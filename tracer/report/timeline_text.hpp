#pragma once

#include <string>

#include "tracer/diagnose/explanation.hpp"
#include "tracer/report/filter.hpp"

namespace tuner::tracer {

/// Draws one block as text, with a row for each warpgroup. By default it shows a few iterations
/// from the middle of the main loop. The result is empty if no warp was kept.
std::string draw_timeline(const Explanation& explanation, const Filter& filter = {});

}  // namespace tuner::tracer
