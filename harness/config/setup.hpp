// The settings that `run` stores, so that `resume` can continue with them.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/config/agent_file.hpp"
#include "harness/config/executor_file.hpp"
#include "harness/config/tracer_choice.hpp"

namespace tuner::harness {

/// Each limit applies to the whole campaign, across all restarts.
struct Budget {
  std::optional<int> iterations{};
  std::optional<int> sweep_points{};
  std::optional<double> hours{};  ///< Counts only time in which a process runs the campaign.
  std::optional<double> gpu_minutes{};
  std::optional<std::int64_t> tokens{};
  std::optional<double> dollars{};
  std::optional<double> target{};  ///< A speed-up over the reference.
  std::optional<int> plateau{};    ///< Iterations without a gain.

  static Budget usual(int iterations);

  /// Copies the limits that `other` sets.
  void update(const Budget& other);
};

struct Setup {
  std::string id;         ///< Random.
  std::string task_file;  ///< An absolute path, or the name of a shipped task.
  AgentSettings agent;
  ExecutorSettings executor;
  Budget budget;
  TracerChoice tracer{};
  std::string study{};  ///< The id of the study that this campaign belongs to, if any.
  /// False in a study whose frozen prompts have only the guides for chips. It is not stored.
  bool has_kind_guides = true;
  /// Nobody reads the trace of a study's single step, and its one score needs no second
  /// measurement, since it is not the best of several. It is not stored either.
  bool is_single_step = false;
};

std::string new_id();

/// Converts the task name that the user gave to the form of `Setup::task_file`.
std::string task_to_store(const std::string& name);

/// Returns the task file's path. Throws InputError if the file does not exist.
std::string find_stored_task(const std::string& task_file);

/// Removes the endpoint's URL if it could contain a secret.
AgentSettings agent_to_store(AgentSettings agent);

/// Throws InputError if the agent takes no endpoint, or is left without the one that it needs.
void set_endpoint(AgentSettings& agent, const std::optional<agent::Endpoint>& endpoint);

/// Throws InputError if prices are given for an agent that is not a model.
void set_prices(AgentSettings& agent, const std::optional<agent::Prices>& prices);

/// A request's cost can be reserved only if it is bounded, so a token or dollar budget gives
/// `max_tokens` a default. Throws InputError for a dollar budget without prices.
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
