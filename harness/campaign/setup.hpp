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
  bool trace = true;  ///< Always `tracer.makes_traces()`.
};

void to_json(nlohmann::json& json, const Budget& value);
void from_json(const nlohmann::json& json, Budget& value);
void to_json(nlohmann::json& json, const Setup& value);
void from_json(const nlohmann::json& json, Setup& value);

}  // namespace tuner::harness
