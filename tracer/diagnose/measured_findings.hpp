#pragma once

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// Adds the findings that the trace's metrics give to those from its phases and its schedule, and
/// drops those that they supersede. Gains are measured where an experiment ran, and none exceeds
/// the distance to the limit. The explanation must have a limit.
std::vector<Finding> revise_with_metrics(const Explanation& explanation,
                                         std::vector<Finding> from_phases);

}  // namespace tuner::tracer
