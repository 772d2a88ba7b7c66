#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/interface/candidate.hpp"

namespace tuner::agent {

/// Asks for the time of a kernel with some of its code removed or delayed.
struct ExperimentQuery {
  std::string phase;  ///< If this is empty, the source lines select the code.
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
  std::uint32_t delay_cycles = 0;  ///< If this is 0, the code is removed.
};

struct Submission {
  /// Identifies the submitting step, so that the step finds its result again after a restart.
  std::string key;
  Candidate candidate;
  std::string hypothesis;
  std::optional<double> predicted_gain_percent{};
  int parent = 0;
  std::optional<int> lineage{};                 ///< If unset, the submission starts a new lineage.
  std::optional<ExperimentQuery> experiment{};  ///< Then `candidate` is that of `parent`.
};

/// Candidates that an agent wants judged. They are built in parallel, and stored in this order.
struct Proposal {
  enum class Kind : std::uint8_t {
    iterations,
    sweep,  ///< Checked and timed, but not traced. They use sweep points instead of iterations.
    experiment,  ///< Not scored. It uses only GPU time.
  };

  Kind kind = Kind::iterations;
  std::vector<Submission> submissions;
};

}  // namespace tuner::agent
