#include "harness/campaign/setup.hpp"

#include <fmt/core.h>

#include <random>

#include "harness/config/setting.hpp"
#include "harness/machine/installation.hpp"
#include "platform/json.hpp"

namespace tuner::agent {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Prices, input, cache_read, cache_write, output)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelSettings, provider, model, endpoint, api_key_env,
                                   max_tokens, max_tokens_field, context_tokens, effort, extra_body,
                                   prices, timeout_seconds, attempts, first_pause_seconds,
                                   longest_pause_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Strategy, conversations, lineages, patience)

}  // namespace tuner::agent

namespace tuner::harness {

TUNER_JSON(AgentSettings, kind, batch, model, strategy, prompts)
TUNER_JSON(ExecutorSettings, kind, hosts, gpus, first_gpu, options, command, attempts,
           pause_seconds, timeout_seconds)
TUNER_JSON(Budget, iterations, sweep_points, hours, gpu_minutes, tokens, dollars, target, plateau)

namespace {

/// Version 1 had `trace`, true or false, in place of `tracer`.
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
  if (json.at("version") != 1) {
    json.at("tracer").get_to(value.tracer);
  } else if (!json.at("trace").get<bool>()) {
    value.tracer.kind = TracerChoice::Kind::none;
  }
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
  return equivalent(file.parent_path(), shipped) ? file.filename() : file;
}

std::string find_stored_task(const std::string& task_file) {
  const Path file = installation::shared("configs") / task_file;
  if (!exists(file)) {
    throw InputError("the task " + file.string() + " is gone; name it with --task");
  }
  return file;
}

AgentSettings agent_to_store(AgentSettings agent) {
  std::string& endpoint = agent.model.endpoint;
  if (endpoint.find_first_of("@?") != std::string::npos) endpoint.clear();
  return agent;
}

void set_endpoint(AgentSettings& agent, const std::optional<std::string>& endpoint) {
  if (agent.kind != AgentSettings::Kind::model || agent.model.provider == agent::Provider::relay) {
    if (endpoint) throw InputError("this campaign's agent has no endpoint");
    return;
  }
  if (endpoint) agent.model.endpoint = *endpoint;
  if (agent.model.endpoint.empty()) {
    throw InputError(
        "the model's address was not stored, since it could hold a secret; give it again with "
        "--endpoint");
  }
}

void fit_to_budget(AgentSettings& agent, const Budget& budget) {
  if (agent.kind != AgentSettings::Kind::model) return;
  if (budget.dollars && !agent.model.prices) {
    throw InputError("a budget of dollars needs the model's `prices` in its agent file");
  }
  if ((budget.dollars || budget.tokens) && !agent.model.max_tokens) {
    agent.model.max_tokens = budgeted_reply_tokens;
  }
}

}  // namespace tuner::harness
