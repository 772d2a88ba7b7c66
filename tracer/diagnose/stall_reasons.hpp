#pragma once

#include <vector>

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// An instruction that several phases hold is shared out by how often each ran.
void add_stall_reasons(const Sampling& sampling, std::vector<PhaseAccount>& accounts);

/// "wait 41%, selected 30%": the largest, down to a tenth.
std::string describe_stalls(const std::vector<StallShare>& stalls, std::size_t most);

}  // namespace tuner::tracer
