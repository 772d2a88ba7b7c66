// Jobs and answers on their way to and from another machine. docs/formats.md has both.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "harness/jobs/job.hpp"

namespace tuner::harness {

/// It needs nothing else but the toolkit and the task's libraries.
struct Order {
  Fixture task;
  std::optional<Job> job;  ///< Without one, it only asks what GPU is there.
  Gpu planned_for;
};

struct Delivery {
  Gpu gpu;
  std::optional<std::string> recording;
  // By the job's id. A job that was planned for another GPU is in neither.
  std::map<std::string, Answer> answers;
  std::map<std::string, std::string> outages;
  /// The ids of the campaigns and studies whose jobs were asked. Empty where that is not known.
  std::set<std::string> campaigns{};
};

void to_json(nlohmann::json& json, const Order& value);
void from_json(const nlohmann::json& json, Order& value);
void to_json(nlohmann::json& json, const Delivery& value);
void from_json(const nlohmann::json& json, Delivery& value);

/// Each is one line of JSON. The readers pass over lines that a login shell may have printed, take
/// zstd too, and throw InputError.
std::string write_order(const Order& order);
Order read_order(const Bytes& text);
std::string write_delivery(const Delivery& delivery);
Delivery read_delivery(const Bytes& text);

}  // namespace tuner::harness
