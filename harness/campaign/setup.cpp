#include "harness/campaign/setup.hpp"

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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AgentSettings, kind, batch, model, strategy, prompts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExecutorSettings, kind, hosts, gpus, first_gpu, options, command,
                                   attempts, pause_seconds, timeout_seconds)
TUNER_JSON(Budget, iterations, sweep_points, hours, gpu_minutes, tokens, dollars, target, plateau)

namespace {

/// Version 1 had `trace`, true or false, in place of `tracer`.
constexpr int setup_version = 2;

}  // namespace

void to_json(Json& json, const Setup& value) {
  json = {{"version", setup_version},     {"id", value.id},
          {"task_file", value.task_file}, {"agent", value.agent},
          {"executor", value.executor},   {"budget", value.budget},
          {"tracer", value.tracer}};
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
  value.trace = value.tracer.makes_traces();
}

void Budget::update(const Budget& other) {
  Json ours = *this;
  const Json theirs = other;
  for (const auto& [name, value] : theirs.items()) {
    if (!value.is_null()) ours[name] = value;
  }
  ours.get_to(*this);
}

}  // namespace tuner::harness
