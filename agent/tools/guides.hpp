#pragma once

#include "agent/interface/environment.hpp"
#include "agent/tools/prompts.hpp"

namespace tuner::agent {

/// Returns the guides that fit the kernel's kind and the chip.
std::string write_guides(const Prompts& prompts, const Briefing& briefing);

}  // namespace tuner::agent
