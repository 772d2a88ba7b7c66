#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/model_agent.hpp"

namespace tuner::harness {

/// Options from the command line. They override the agent file.
struct AgentChoice {
  std::optional<std::string> file;
  std::optional<std::string> model;
  std::optional<agent::Endpoint> endpoint;
  std::optional<agent::Prices> prices{};
};

struct AgentSettings {
  enum class Kind : std::uint8_t { search, model, outside };

  Kind kind = Kind::search;
  int batch = 2;
  agent::ModelSettings model{};
  agent::Strategy strategy{};
  /// A folder of templates that override the shipped prompts.
  std::optional<std::string> prompts{};
};

constexpr auto names(AgentSettings::Kind /*tag*/) {
  return std::array{"search", "model", "outside"};
}

/// Defaults to the knob search. Throws InputError.
AgentSettings choose_agent(const AgentChoice& choice);

agent::Prompts load_prompts(const AgentSettings& settings);

/// `folder` is the campaign's folder. Throws InputError.
std::unique_ptr<agent::Agent> make_agent(const AgentSettings& settings, const Path& folder);

}  // namespace tuner::harness
