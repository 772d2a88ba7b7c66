#pragma once

#include <vector>

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// The samples of an instruction in several phases are split in proportion to the phases' counts.
void add_stall_reasons(const Sampling& sampling, std::vector<PhaseAccount>& accounts);

/// Lists the largest stall reasons, down to a share of 10%: "wait 41%, selected 30%".
std::string describe_stalls(const std::vector<StallShare>& stalls, std::size_t most);

}  // namespace tuner::tracer
