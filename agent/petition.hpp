// One request to a model, with its retries, within the budget.
#pragma once

#include "agent/bench.hpp"
#include "agent/models/model.hpp"
#include "agent/prompt_size.hpp"

namespace tuner::agent {

struct PaidReply {
  Reply reply;
  Settlement settlement;  ///< To be stored together with the reply.
};

/// Each failure goes into the journal. Nothing if the conversation is too long for the model.
/// Throws Unavailable once retrying is of no more use, and Paused.
std::optional<PaidReply> petition(const Model& model, const ModelSettings& settings,
                                  const Request& request, PromptSize size, Bench& bench,
                                  Journal& journal);

}  // namespace tuner::agent
