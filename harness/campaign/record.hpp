// A campaign as it is stored.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/jobs/job.hpp"

namespace tuner::harness {

struct Header {
  std::string task;
  std::string task_fingerprint;
  std::string task_text;
  std::string agent;
  Gpu gpu;
  std::string toolkit;
  std::string command;
  std::string started;                   ///< "2026-12-25 06:30 UTC".
  std::optional<std::string> recording;  ///< Set if the GPU's answers were replayed.
};

void to_json(nlohmann::json& json, const Header& value);
void from_json(const nlohmann::json& json, Header& value);

struct Iteration {
  int number = 0;  ///< The seed is 0.
  agent::Candidate candidate;
  std::string hypothesis;
  std::string cubin_sha256;
  Answer answer;
  std::string report;

  /// The speed-up over the reference; nothing unless the verdict is `correct`.
  std::optional<double> score() const;
};

struct CampaignRecord {
  Header header;
  std::vector<Iteration> iterations;   ///< The seed first.
  std::optional<std::string> stopped;  ///< Why; nothing while it runs, or if it was cut short.
  std::optional<Answer> confirmation;  ///< The seed and the leader, measured anew in one job.

  /// The highest score; the earliest of equals.
  const Iteration& leader() const;
};

}  // namespace tuner::harness
