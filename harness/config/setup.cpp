#include "harness/config/setup.hpp"

#include <fmt/core.h>

#include <random>

#include "harness/yaml/setting.hpp"
#include "platform/installation.hpp"
#include "platform/json.hpp"

namespace tuner::agent {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Prices, input, cache_read, cache_write, output)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Strategy, conversations, lineages, patience)

// NOLINTNEXTLINE(misc-use-internal-linkage): nlohmann::json finds these by ADL.
void to_json(Json& json, const ModelSettings& value) {
  json = {{"endpoint", value.endpoint.url},
          {"api_key_env", value.endpoint.api_key_env},
          {"api_key_origin", value.endpoint.api_key_origin}};
  TUNER_WRITE(provider, model, max_tokens, max_tokens_field, context_tokens, effort, extra_body,
              prices, timeout_seconds, attempts, first_pause_seconds, longest_pause_seconds)
}

// NOLINTNEXTLINE(misc-use-internal-linkage)
void from_json(const Json& json, ModelSettings& value) {
  TUNER_READ(provider, model, max_tokens, max_tokens_field, context_tokens, effort, extra_body,
             prices, timeout_seconds, attempts, first_pause_seconds, longest_pause_seconds)
  Endpoint& endpoint = value.endpoint;
  endpoint = {json.at("endpoint"), json.at("api_key_env"), json.value("api_key_origin", "")};
  if (json.contains("api_key_origin")) return;
  // Stored settings without "api_key_origin" hold the vendor's variable even if the user never
  // named it, and may hold prices of zero.
  if (endpoint.api_key_env == vendor_key_variable(value.provider)) endpoint.api_key_env.clear();
  endpoint.update({});
  if (value.prices && (value.prices->input == 0 || value.prices->output == 0)) value.prices.reset();
}

}  // namespace tuner::agent

namespace tuner::harness {

TUNER_JSON(AgentSettings, kind, batch, model, strategy, prompts)
TUNER_JSON(Budget, iterations, sweep_points, hours, gpu_minutes, tokens, dollars, target, plateau)

void to_json(Json& json, const ExecutorSettings& value) {
  TUNER_WRITE(kind, hosts, gpus, first_gpu, jobs_per_gpu, options, command, attempts, pause_seconds,
              timeout_seconds)
}

void from_json(const Json& json, ExecutorSettings& value) {
  TUNER_READ(kind, hosts, gpus, first_gpu, options, command, attempts, pause_seconds,
             timeout_seconds)
  TUNER_READ_IF_THERE(jobs_per_gpu)
}

namespace {

constexpr int setup_version = 2;
constexpr int sweep_points_for_each_iteration = 8;
constexpr std::int64_t budgeted_reply_tokens = 16'000;

}  // namespace

void to_json(Json& json, const Setup& value) {
  json = {{"version", setup_version},     {"id", value.id},
          {"task_file", value.task_file}, {"agent", value.agent},
          {"executor", value.executor},   {"budget", value.budget},
          {"tracer", value.tracer},       {"study", value.study}};
}

void from_json(const Json& json, Setup& value) {
  require_version(json, "campaign", setup_version);
  value = {json.at("id"), json.at("task_file"), json.at("agent"), json.at("executor"),
           json.at("budget")};
  json.at("tracer").get_to(value.tracer);
  value.study = json.value("study", "");
}

Budget Budget::usual(int iterations) {
  return {.iterations = iterations, .sweep_points = sweep_points_for_each_iteration * iterations};
}

void Budget::update(const Budget& other) {
  Json ours = *this;
  const Json theirs = other;
  for (const auto& [name, value] : theirs.items()) {
    if (!value.is_null()) ours[name] = value;
  }
  ours.get_to(*this);
}

std::string new_id() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}", entropy(), entropy());
}

std::string task_to_store(const std::string& name) {
  const Path shipped = installation::shared("configs");
  const Path file = absolute(find_config_file(name, shipped));
  const Path inside =
      (canonical(file.parent_path()) / file.filename()).lexically_relative(canonical(shipped));
  return *inside.begin() == ".." ? file : inside;
}

std::string find_stored_task(const std::string& task_file) {
  const Path file = installation::shared("configs") / task_file;
  if (!exists(file)) {
    throw InputError("the task " + file.string() + " is gone; name it with --task");
  }
  return file;
}

AgentSettings agent_to_store(AgentSettings agent) {
  std::string& endpoint = agent.model.endpoint.url;
  if (endpoint.find_first_of("@?") != std::string::npos) endpoint.clear();
  return agent;
}

void set_endpoint(AgentSettings& agent, const std::optional<agent::Endpoint>& endpoint) {
  if (agent.kind != AgentSettings::Kind::model || agent.model.provider == agent::Provider::relay) {
    if (endpoint) throw InputError("this campaign's agent has no endpoint");
    return;
  }
  if (endpoint) agent.model.endpoint.update(*endpoint);
  if (agent.model.endpoint.empty()) {
    throw InputError(
        "the model's address was not stored, since it could hold a secret; give it again with "
        "--endpoint");
  }
}

void set_prices(AgentSettings& agent, const std::optional<agent::Prices>& prices) {
  if (!prices) return;
  if (agent.kind != AgentSettings::Kind::model) {
    throw InputError("this campaign's agent is no model; leave out --prices");
  }
  agent.model.prices = prices;
}

void fit_to_budget(AgentSettings& agent, const Budget& budget) {
  if (agent.kind != AgentSettings::Kind::model) return;
  if (budget.dollars && !agent.model.prices) {
    throw InputError(
        "a budget of dollars needs the model's prices, above zero: give --prices input=N,output=N "
        "in dollars for a million tokens, or `prices` in its agent file");
  }
  if ((budget.dollars || budget.tokens) && !agent.model.max_tokens) {
    agent.model.max_tokens = budgeted_reply_tokens;
  }
}

}  // namespace tuner::harness
