#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace tuner::agent {

/// The reason why a campaign stopped. `resume` repeats the step that was interrupted.
struct Stop {
  /// Ordered from best to worst.
  enum class Kind : std::uint8_t {
    agent_done,
    seed_failed,
    budget_used,
    waiting,  ///< Someone must carry a job to a GPU, or a request to a model.
    outage,   ///< The GPU or the model cannot be reached.
  };

  Kind kind = Kind::agent_done;
  std::string reason;

  bool is_final() const { return kind <= Kind::budget_used; }
};

template <class Value>
using OrStop = std::variant<Value, Stop>;

}  // namespace tuner::agent
