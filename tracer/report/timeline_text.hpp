#pragma once

#include <string>

#include "tracer/diagnose/explanation.hpp"
#include "tracer/report/filter.hpp"

namespace tuner::tracer {

/// One block in letters, with a row for each of its warpgroups. Unless the filter says otherwise,
/// it shows a few turns from the middle of the main loop. Empty if no warp was kept.
std::string draw_timeline(const Explanation& explanation, const Filter& filter = {});

}  // namespace tuner::tracer
