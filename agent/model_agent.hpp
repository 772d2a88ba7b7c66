#pragma once

#include <memory>

#include "agent/interface/agent.hpp"
#include "agent/models/model.hpp"
#include "agent/tools/prompts.hpp"

namespace tuner::agent {

struct Strategy {
  int conversations = 1;  ///< How many run in parallel.
  int lineages = 3;
  int patience = 8;  ///< Iterations without a gain, after which a lineage has stalled.
};

/// A language model that edits the kernel through tool calls. A conversation is append-only, since
/// providers tie reasoning to all preceding messages. When the context is full, a new one begins.
class ModelAgent : public Agent {
 public:
  ModelAgent(std::unique_ptr<Model> model, ModelSettings settings, Strategy strategy,
             Prompts prompts)
      : model_(std::move(model)),
        settings_(std::move(settings)),
        strategy_(strategy),
        prompts_(std::move(prompts)) {}

  std::string name() const override { return settings_.model; }
  int proposers() const override { return strategy_.conversations; }
  std::unique_ptr<Proposer> make_proposer(Environment& environment, Journal& journal,
                                          int index) const override;

 private:
  class Conversation;

  std::unique_ptr<Model> model_;
  ModelSettings settings_;
  Strategy strategy_;
  Prompts prompts_;
};

}  // namespace tuner::agent
