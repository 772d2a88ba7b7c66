#pragma once

#include <string>
#include <vector>

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// Derives findings from the rest of the explanation, omitting any that would gain under 0.5%.
std::vector<Finding> rank_findings(const Explanation& explanation);

/// "softmax at 0x09b0 (kernel.cu:236-254)".
std::string mention(const PhaseTimes& phase);

}  // namespace tuner::tracer
