// The journal persists an agent's state, so that the process can be killed at any moment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/interface/stop.hpp"

namespace tuner::agent {

struct Message {
  std::string role;
  std::string json;  ///< In the provider's wire format.
};

/// The four token counts do not overlap.
struct Usage {
  std::int64_t input_tokens = 0;
  std::int64_t cache_read_tokens = 0;
  std::int64_t cache_write_tokens = 0;
  std::int64_t output_tokens = 0;
  double dollars = 0;
  bool estimated = false;  ///< The server reported no usage, so these figures are estimates.

  std::int64_t prompt_tokens() const {
    return input_tokens + cache_read_tokens + cache_write_tokens;
  }
  std::int64_t tokens() const { return prompt_tokens() + output_tokens; }
};

/// Until it is settled, a reservation counts as spent.
enum class Reservation : std::int64_t {};

struct Settlement {
  Reservation reservation{};
  Usage usage;
  std::string failure{};  ///< Tells the user why the request failed; empty on success.
};

/// An entry is stored atomically.
struct Entry {
  int proposer = 0;
  std::string state;  ///< JSON that replaces the proposer's previous state.
  int conversation = 0;
  std::vector<Message> messages{};
  std::optional<Settlement> settlement{};
};

class Journal {
 public:
  virtual ~Journal() = default;

  virtual std::optional<std::string> state(int proposer) const = 0;
  virtual std::vector<Message> messages(int proposer, int conversation) const = 0;
  virtual void add(const Entry& entry) = 0;

  /// Returns the user's hints, oldest first.
  virtual std::vector<std::string> hints() const = 0;

  /// Reserves the worst-case cost of one request, if the budget covers it.
  virtual OrStop<Reservation> reserve(const Usage& at_most) = 0;
  virtual void settle(const Settlement& settlement) = 0;
};

}  // namespace tuner::agent
