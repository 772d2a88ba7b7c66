#pragma once

#include <memory>

#include "tracer/model/rewriter.hpp"
#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// Only the decoded code and the source map of `decoded` are used.
std::variant<std::unique_ptr<Rewriter>, Refusal> make_rewriter(Cubin cubin,
                                                               const SplicePlan& decoded,
                                                               const RewriteTarget& target);

}  // namespace tuner::tracer::nvidia
