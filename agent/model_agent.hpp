#pragma once

#include <memory>
#include <string>

#include "agent/agent.hpp"
#include "agent/model.hpp"
#include "platform/files.hpp"

namespace tuner::agent {

/// A language model that edits the kernel through tool calls.
class ModelAgent : public Agent {
 public:
  /// `prompts` is the folder of system.md, start.md and nudge.md.
  ModelAgent(std::unique_ptr<Model> model, const Path& prompts);

  std::string name() const override { return model_->name(); }
  std::string run(const Briefing& briefing, Bench& bench) override;

 private:
  std::unique_ptr<Model> model_;
  std::string system_;
  std::string start_;
  std::string nudge_;
};

}  // namespace tuner::agent
