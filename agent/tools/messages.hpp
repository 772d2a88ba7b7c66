// The text that a model is sent, apart from the results of its tools.
#pragma once

#include "agent/tools/prompts.hpp"
#include "agent/tools/tools.hpp"

namespace tuner::agent {

/// If the working copy's head has failed its confirmation, replaces it with the next best iteration
/// and returns a message that tells the model so.
std::optional<std::string> replace_refuted_head(const Prompts& prompts,
                                                const Environment& environment, WorkingCopy& copy);

std::string system_prompt(const Prompts& prompts, const Briefing& briefing);

/// Returns the first user message: the task, the working copy and its report, and what was tried.
std::string opening_prompt(const Prompts& prompts, const Environment& environment,
                           const WorkingCopy& copy);

}  // namespace tuner::agent
