#pragma once

#include <string>
#include <vector>

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// From all else in the explanation. Those that could gain less than 0.5% are left out.
std::vector<Finding> rank_findings(const Explanation& explanation);

/// "softmax at 0x09b0 (kernel.cu:236-254)".
std::string mention(const PhaseTimes& phase);

}  // namespace tuner::tracer
