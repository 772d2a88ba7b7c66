// All that `resume` needs to go on as `run` began.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/config/agent_file.hpp"
#include "harness/config/executor_file.hpp"
#include "harness/config/tracer_choice.hpp"

namespace tuner::harness {

/// Each is for the whole campaign, over all restarts.
struct Budget {
  std::optional<int> iterations{};
  std::optional<int> sweep_points{};
  std::optional<double> hours{};  ///< While a process runs the campaign.
  std::optional<double> gpu_minutes{};
  std::optional<std::int64_t> tokens{};
  std::optional<double> dollars{};
  std::optional<double> target{};  ///< A speed-up over the reference.
  std::optional<int> plateau{};    ///< Iterations without a gain.

  static Budget usual(int iterations);

  /// Takes those that `other` sets.
  void update(const Budget& other);
};

struct Setup {
  std::string id;         ///< Random.
  std::string task_file;  ///< Absolute, or the name of a shipped one.
  AgentSettings agent;
  ExecutorSettings executor;
  Budget budget;
  TracerChoice tracer{};
  std::string study{};  ///< The id of the study that it is a run of, if any.
};

std::string new_id();

/// The task that the user names, as `Setup::task_file` holds it.
std::string task_to_store(const std::string& name);

/// Throws InputError if it is gone.
std::string find_stored_task(const std::string& task_file);

/// Less an endpoint that could hold a secret.
AgentSettings agent_to_store(AgentSettings agent);

/// Throws InputError if the agent takes no endpoint, or is left without the one that it needs.
void set_endpoint(AgentSettings& agent, const std::optional<agent::Endpoint>& endpoint);

/// Throws InputError if the agent is no model.
void set_prices(AgentSettings& agent, const std::optional<agent::Prices>& prices);

/// A request can be paid for beforehand only if it has a worst case.
void fit_to_budget(AgentSettings& agent, const Budget& budget);

void to_json(nlohmann::json& json, const AgentSettings& value);
void from_json(const nlohmann::json& json, AgentSettings& value);
void to_json(nlohmann::json& json, const ExecutorSettings& value);
void from_json(const nlohmann::json& json, ExecutorSettings& value);
void to_json(nlohmann::json& json, const Budget& value);
void from_json(const nlohmann::json& json, Budget& value);
void to_json(nlohmann::json& json, const Setup& value);
void from_json(const nlohmann::json& json, Setup& value);

}  // namespace tuner::harness
