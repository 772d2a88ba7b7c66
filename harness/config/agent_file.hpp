#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/agent.hpp"

namespace tuner::harness {

/// What the command line says. `model` and `endpoint` override the file's.
struct AgentChoice {
  std::optional<std::string> file;
  std::optional<std::string> model;
  std::optional<std::string> endpoint;
};

/// With nothing chosen, the knob search. Throws InputError.
std::unique_ptr<agent::Agent> make_agent(const AgentChoice& choice);

}  // namespace tuner::harness
