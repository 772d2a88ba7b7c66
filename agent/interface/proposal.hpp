#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/interface/candidate.hpp"

namespace tuner::agent {

struct Submission {
  /// Identifies the submitting step, so that the step finds its result again after a restart.
  std::string key;
  Candidate candidate;
  std::string hypothesis;
  std::optional<double> predicted_gain_percent{};
  int parent = 0;
  std::optional<int> lineage{};  ///< If unset, the submission starts a new lineage.
};

/// Candidates that an agent wants judged. They are built in parallel, and stored in this order.
struct Proposal {
  enum class Kind : std::uint8_t {
    iterations,
    sweep,  ///< Checked and timed, but not traced. They use sweep points instead of iterations.
  };

  Kind kind = Kind::iterations;
  std::vector<Submission> submissions;
};

}  // namespace tuner::agent
