#include "harness/config/agent_file.hpp"

#include "agent/chat_completions.hpp"
#include "agent/knob_search.hpp"
#include "agent/model_agent.hpp"
#include "harness/config/setting.hpp"
#include "harness/machine/installation.hpp"
#include "platform/errors.hpp"
#include "platform/process.hpp"

namespace tuner::harness {
namespace {

constexpr const char* usual_key_variable = "OPENAI_API_KEY";
constexpr int usual_batch = 2;

std::unique_ptr<agent::Agent> make_model_agent(agent::ChatSettings settings) {
  return std::make_unique<agent::ModelAgent>(agent::make_chat_completions(std::move(settings)),
                                             installation::shared("prompts"));
}

agent::ChatSettings read_chat_settings(const Setting& top, const AgentChoice& choice) {
  top.allow_only({"version", "kind", "model", "endpoint", "api_key_env", "max_tokens",
                  "timeout_seconds", "attempts"});
  agent::ChatSettings settings;
  settings.model = choice.model ? *choice.model : top.at("model").text();
  settings.endpoint = choice.endpoint ? *choice.endpoint : top.at("endpoint").text();
  const auto variable = top.find("api_key_env");
  settings.api_key = environment_variable(variable ? variable->text() : usual_key_variable);
  if (const auto tokens = top.find("max_tokens")) {
    settings.max_tokens = static_cast<int>(tokens->whole_number(1, 10'000'000));
  }
  if (const auto seconds = top.find("timeout_seconds")) {
    settings.timeout = std::chrono::seconds(seconds->whole_number(1, 86'400));
  }
  if (const auto attempts = top.find("attempts")) {
    settings.attempts = static_cast<int>(attempts->whole_number(1, 1000));
  }
  return settings;
}

}  // namespace

std::unique_ptr<agent::Agent> make_agent(const AgentChoice& choice) {
  const bool names_a_model = choice.model || choice.endpoint;
  if (!choice.file && !names_a_model) return std::make_unique<agent::KnobSearch>(usual_batch);
  if (!choice.file) {
    if (!choice.model || !choice.endpoint) {
      throw InputError(
          "--model and --endpoint go together, unless --agent names a file with the other");
    }
    return make_model_agent({.model = *choice.model,
                             .endpoint = *choice.endpoint,
                             .api_key = environment_variable(usual_key_variable),
                             .max_tokens = std::nullopt});
  }

  const Path file = find_config_file(*choice.file, installation::shared("configs/agents"));
  const YamlNode tree = read_yaml(file);
  const Setting top(file, tree, "the agent");
  top.require_version(1);
  if (top.at("kind").one_of({"search", "chat"}) == "chat") {
    return make_model_agent(read_chat_settings(top, choice));
  }
  top.allow_only({"version", "kind", "batch"});
  if (names_a_model) {
    top.at("kind").fail("a search uses no model; leave out --model and --endpoint");
  }
  const auto batch = top.find("batch");
  return std::make_unique<agent::KnobSearch>(batch ? static_cast<int>(batch->whole_number(1, 64))
                                                   : usual_batch);
}

}  // namespace tuner::harness
