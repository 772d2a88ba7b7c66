#pragma once

#include <optional>
#include <vector>

#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// For each site, the access that it stands before, and the site that captures its address. All are
/// empty but for `memory` probes.
std::vector<std::optional<AccessForm>> plan_captures(const SplicePlan& plan,
                                                     const ControlFlow& flow,
                                                     const std::vector<Site>& sites);

}  // namespace tuner::tracer::nvidia
