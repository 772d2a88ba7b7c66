// A campaign as it is stored.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/interface/environment.hpp"
#include "harness/config/setup.hpp"
#include "harness/job/job.hpp"
#include "harness/store/spending.hpp"
#include "harness/task/project.hpp"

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
  FileHashes task_files{};               ///< Empty in a campaign of the release 0.1.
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
  std::optional<Answer> refutation{};  ///< It led, and then failed this second check.

  /// The speed-up over the reference; nothing unless it is correct and not refuted.
  std::optional<double> score() const;
};

/// Whether the second measurement of the seed and the leader found a fault in the leader.
bool refutes_leader(const std::optional<Answer>& confirmation);

/// Why a second measurement that found no fault still confirms nothing, if so.
std::optional<std::string> find_missing_check(const Answer& confirmation);

/// Of a compiler's log, the first error; of other text, the first line.
std::string headline(const std::string& text);

/// Its size does not grow with the iterations' sources and traces.
struct CampaignRecord {
  Header header;
  Setup setup;
  agent::History history;
  Iteration seed;                      ///< These two only if there is a history.
  Iteration leader;                    ///< The highest score; the earliest of equals.
  std::optional<Answer> confirmation;  ///< The seed and the leader, measured anew in one job.
  std::vector<int> refuted;            ///< Earlier leaders, in the order in which they failed.
  std::optional<std::string> stopped;  ///< Why; nothing while it runs, or if it was cut short.
  bool running = false;
  Spending spending;
  std::int64_t sweep_points = 0;
  std::vector<std::string> hints;
};

}  // namespace tuner::harness
