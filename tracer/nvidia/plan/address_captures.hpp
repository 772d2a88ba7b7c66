#pragma once

#include <optional>
#include <vector>

#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// Returns, for each site, the access that follows it and the site that captures its address. Every
/// entry is empty unless the probe kind is `memory`.
std::vector<std::optional<AccessForm>> plan_captures(const SplicePlan& plan,
                                                     const ControlFlow& flow,
                                                     const std::vector<Site>& sites);

}  // namespace tuner::tracer::nvidia
