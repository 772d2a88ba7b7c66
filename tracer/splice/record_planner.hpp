#pragma once

#include <optional>
#include <vector>

#include "tracer/analysis/liveness.hpp"
#include "tracer/analysis/structure.hpp"
#include "tracer/splice/plan.hpp"

namespace tuner::tracer {

/// Groups the sites into records, and finds each its registers and the place of its store. Fills
/// `plan.records` and `plan.table.record_sites`.
std::optional<Refusal> plan_records(SplicePlan& plan, const ControlFlow& flow,
                                    const Structure& structure,
                                    const std::vector<RegisterUse>& use);

}  // namespace tuner::tracer
