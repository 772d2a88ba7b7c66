#include "harness/config/agent_file.hpp"

#include "agent/knob_search.hpp"
#include "harness/config/prices.hpp"
#include "harness/yaml/setting.hpp"
#include "platform/enum_names.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"
#include "platform/process/process.hpp"

namespace tuner::harness {
namespace {

using agent::Provider;

/// The client of `tuner mcp` does the work, so this agent has no proposers.
class OutsideAgent : public agent::Agent {
 public:
  std::string name() const override { return "an outside agent"; }
  int proposers() const override { return 0; }
  std::unique_ptr<agent::Proposer> make_proposer(agent::Environment& /*environment*/,
                                                 agent::Journal& /*journal*/,
                                                 int /*index*/) const override {
    return nullptr;
  }
};

agent::ModelSettings usual_settings(Provider provider) {
  agent::ModelSettings settings;
  settings.provider = provider;
  if (provider == Provider::anthropic) settings.max_tokens = 32'000;
  return settings;
}

void read_count(const Setting& top, const std::string& key, std::int64_t most, int& count) {
  if (const auto given = top.find(key)) count = static_cast<int>(given->whole_number(1, most));
}

/// The file's `api_key_env` applies to the file's `endpoint` if any, or else to the one in use.
agent::Endpoint read_endpoint(const Setting& top, Provider provider, const agent::Endpoint& given) {
  agent::Endpoint endpoint;
  if (const auto variable = top.find("api_key_env")) {
    endpoint.api_key_env = variable->text();
    if (!is_word(endpoint.api_key_env)) {
      variable->fail(
          "api_key_env is the name of a variable, such as OPENAI_API_KEY, and never the key");
    }
  }
  if (const auto url = top.find("endpoint")) {
    endpoint.update({url->text()});
  } else {
    endpoint.url = agent::default_url(provider, environment_variable);
    if (endpoint.empty() && given.empty()) endpoint.url = top.at("endpoint").text();
    // The vendor's own variable is already the default, so naming it binds it to no other origin.
    if (provider != Provider::chat && endpoint.api_key_env == vendor_key_variable(provider)) {
      endpoint.api_key_env.clear();
    }
  }
  endpoint.update(given);
  return endpoint;
}

void read_route(const Setting& top, const AgentChoice& choice, agent::ModelSettings& settings) {
  settings.endpoint =
      read_endpoint(top, settings.provider, choice.endpoint.value_or(agent::Endpoint()));
  if (const auto name = top.find("max_tokens_field")) {
    settings.max_tokens_field = name->one_of({"max_tokens", "max_completion_tokens"});
  }
  if (const auto effort = top.find("effort")) settings.effort = effort->text();
  if (const auto extra = top.find("extra_body")) settings.extra_body = extra->map_as_json();
  if (const auto pause = top.find("first_pause_seconds")) {
    settings.first_pause_seconds = pause->seconds();
  }
  if (const auto pause = top.find("longest_pause_seconds")) {
    settings.longest_pause_seconds = pause->seconds();
  }
  read_count(top, "attempts", 100'000, settings.attempts);
}

AgentSettings read_model(const Setting& top, Provider provider, const AgentChoice& choice,
                         const Path& folder) {
  std::vector<std::string> keys{"version",        "kind",     "model",           "max_tokens",
                                "context_tokens", "prices",   "timeout_seconds", "conversations",
                                "lineages",       "patience", "prompts"};
  if (provider != Provider::relay) {
    keys.insert(keys.end(), {"endpoint", "api_key_env", "effort", "extra_body", "attempts",
                             "first_pause_seconds", "longest_pause_seconds"});
  } else if (choice.endpoint) {
    top.at("kind").fail("a relay has no endpoint; leave out --endpoint and --api-key-env");
  }
  if (provider == Provider::chat) keys.emplace_back("max_tokens_field");
  top.allow_only(keys);
  AgentSettings settings{.kind = AgentSettings::Kind::model, .model = usual_settings(provider)};
  agent::ModelSettings& model = settings.model;
  model.model = choice.model ? *choice.model : top.at("model").text();
  if (provider != Provider::relay) read_route(top, choice, model);
  if (const auto tokens = top.find("max_tokens")) {
    model.max_tokens = tokens->whole_number(1, 10'000'000);
  }
  model.context_tokens += model.max_tokens.value_or(0);
  if (const auto tokens = top.find("context_tokens")) {
    model.context_tokens = tokens->whole_number(1000, 100'000'000);
  }
  model.prices = choice.prices;
  if (const auto prices = top.find("prices"); prices && !choice.prices) {
    model.prices = read_prices(*prices);
  }
  if (const auto timeout = top.find("timeout_seconds")) model.timeout_seconds = timeout->seconds();
  read_count(top, "conversations", 64, settings.strategy.conversations);
  read_count(top, "lineages", 64, settings.strategy.lineages);
  read_count(top, "patience", 100'000, settings.strategy.patience);
  if (const auto prompts = top.find("prompts")) {
    settings.prompts = absolute(folder / prompts->text());
  }
  return settings;
}

}  // namespace

AgentSettings choose_agent(const AgentChoice& choice) {
  const bool names_a_model = choice.model || choice.endpoint || choice.prices;
  if (!choice.file && !names_a_model) return {};
  if (!choice.file) {
    AgentSettings settings{.kind = AgentSettings::Kind::model,
                           .model = usual_settings(Provider::chat)};
    agent::ModelSettings& model = settings.model;
    model.endpoint.url = agent::default_url(Provider::chat, environment_variable);
    model.endpoint.update(choice.endpoint.value_or(agent::Endpoint()));
    if (!choice.model || model.endpoint.empty()) {
      throw InputError(
          "--model and --endpoint go together, and a key or prices need both, unless --agent names "
          "a file");
    }
    model.model = *choice.model;
    model.prices = choice.prices;
    return settings;
  }

  const Path file = find_config_file(*choice.file, installation::shared("configs/agents"));
  const YamlNode tree = read_yaml(file);
  const Setting top(file, tree, "the agent");
  top.require_version(1);
  std::vector<std::string> kinds{"search"};
  std::ranges::copy(names(Provider{}), std::back_inserter(kinds));
  if (const auto provider = from_name<Provider>(top.at("kind").one_of(kinds))) {
    return read_model(top, *provider, choice, file.parent_path());
  }
  top.allow_only({"version", "kind", "batch"});
  if (names_a_model) {
    top.at("kind").fail(
        "a search uses no model; leave out --model, --endpoint, --api-key-env and --prices");
  }
  AgentSettings settings;
  read_count(top, "batch", 64, settings.batch);
  return settings;
}

agent::Prompts load_prompts(const AgentSettings& settings) {
  return agent::Prompts(installation::shared("prompts"), settings.prompts);
}

std::unique_ptr<agent::Agent> make_agent(const AgentSettings& settings, const Path& folder) {
  if (settings.kind == AgentSettings::Kind::search) {
    return std::make_unique<agent::KnobSearch>(settings.batch);
  }
  if (settings.kind == AgentSettings::Kind::outside) return std::make_unique<OutsideAgent>();
  return std::make_unique<agent::ModelAgent>(make_model(settings.model, folder / "relay"),
                                             settings.model, settings.strategy,
                                             load_prompts(settings));
}

}  // namespace tuner::harness
