// Jobs and answers on their way to and from another machine. docs/formats.md has both.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "harness/job/job.hpp"

namespace tuner::harness {

/// It needs nothing else but the toolkit and the task's libraries.
struct JobRequest {
  PortableTask task;
  std::optional<Job> job;  ///< Without one, it only asks what GPU is there.
  Gpu planned_for;
};

struct AnswerSet {
  Gpu gpu;
  std::optional<std::string> recording;
  // By the job's id. A job that was planned for another GPU is in neither.
  std::map<std::string, Answer> answers;
  std::map<std::string, std::string> outages;
  /// The ids of the campaigns and studies whose jobs were asked. Empty where that is not known.
  std::set<std::string> campaigns{};
};

void to_json(nlohmann::json& json, const JobRequest& value);
void from_json(const nlohmann::json& json, JobRequest& value);
void to_json(nlohmann::json& json, const AnswerSet& value);
void from_json(const nlohmann::json& json, AnswerSet& value);

/// Each is one line of JSON. The readers pass over lines that a login shell may have printed, take
/// zstd too, and throw InputError.
std::string write_request(const JobRequest& request);
JobRequest read_request(const Bytes& text);
std::string write_answers(const AnswerSet& answered);
AnswerSet read_answers(const Bytes& text);

}  // namespace tuner::harness
