// Plans the probes that record a register's value.
#pragma once

#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// Adds each request to its site's plan and to the table. The flushes must have their tags already.
std::optional<Refusal> plan_values(SplicePlan& plan, const std::vector<ValueSite>& requests);

}  // namespace tuner::tracer::nvidia
