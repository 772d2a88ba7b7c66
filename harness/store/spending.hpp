#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "agent/interface/journal.hpp"

namespace tuner::harness {

struct Cost {
  agent::Usage usage{};
  double gpu_seconds = 0;
};

struct FailedRequest {
  std::time_t time = 0;
  std::string reason;
};

struct Spending {
  Cost total;
  std::int64_t requests = 0;
  /// The part of the total that no server reported. Interrupted requests count at their worst case.
  std::int64_t estimated_tokens = 0;
  double estimated_dollars = 0;
  double seconds = 0;
  std::vector<std::string> under_way;  ///< For example "a request to the model, for 12 s".
  std::int64_t failed_requests = 0;
  std::vector<FailedRequest> last_failures;  ///< The oldest first.
};

}  // namespace tuner::harness
