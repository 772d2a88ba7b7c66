// Sends one request to a model, and retries it within the budget.
#pragma once

#include "agent/interface/environment.hpp"
#include "agent/models/model.hpp"
#include "agent/prompt_size.hpp"

namespace tuner::agent {

struct PaidReply {
  Reply reply;
  Settlement settlement;  ///< The caller must store this together with the reply.
};

/// The conversation is too long for the model.
struct ContextOverflow {};

using RequestOutcome = std::variant<PaidReply, ContextOverflow, Stop>;

/// Writes each failure to the journal. Throws Unavailable once another attempt cannot help.
RequestOutcome ask_with_retries(const Model& model, const ModelSettings& settings,
                                const Request& request, PromptSize size, Environment& environment,
                                Journal& journal);

}  // namespace tuner::agent
