// An agent proposes candidates. All it knows of the rest of the tool is on this page.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tuner::agent {

struct Knob {
  std::string name;
  std::vector<std::int64_t> values;
  std::int64_t default_value = 0;
  std::vector<std::string> relieves;  ///< The stall causes that it may shrink.
};

using KnobValues = std::map<std::string, std::int64_t>;

struct Candidate {
  std::string source;
  KnobValues knobs;

  bool operator==(const Candidate&) const = default;
};

struct Submission {
  Candidate candidate;
  std::string hypothesis;
};

struct Feedback {
  int iteration = 0;
  std::optional<double> score;  ///< Speed-up over the reference; none if it failed.
  std::string report;
  std::map<std::string, double> stall_shares;  ///< The report's shares of time, by cause.
};

struct Briefing {
  std::string task;
  std::vector<Knob> knobs;
  Candidate seed;
  Feedback seed_feedback;
};

class Bench {
 public:
  virtual ~Bench() = default;

  virtual int iterations_left() const = 0;

  /// Builds them side by side and judges them in order. Each is one iteration.
  virtual std::vector<Feedback> submit(const std::vector<Submission>& submissions) = 0;

  /// Stores one message of a conversation with a model, as it went over the wire.
  virtual void keep_message(const std::string& role, const std::string& json) = 0;
};

class Agent {
 public:
  virtual ~Agent() = default;

  virtual std::string name() const = 0;

  /// Returns why it stopped. Throws Unavailable if its model cannot be reached.
  virtual std::string run(const Briefing& briefing, Bench& bench) = 0;
};

/// "A=1 B=2".
std::string describe(const KnobValues& knobs);

/// Sets the knob, or returns why it cannot be set.
std::optional<std::string> set_knob(KnobValues& values, const std::vector<Knob>& knobs,
                                    const std::string& name, std::int64_t value);

}  // namespace tuner::agent
