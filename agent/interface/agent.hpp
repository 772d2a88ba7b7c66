// An agent proposes candidates. It sees the rest of the tool only through `Environment` and
// `Journal`.
#pragma once

#include <memory>

#include "agent/interface/environment.hpp"
#include "agent/interface/journal.hpp"

namespace tuner::agent {

/// One conversation with a model, or one search. Each runs on its own thread.
class Proposer {
 public:
  virtual ~Proposer() = default;

  /// The caller judges the proposal and stores its results in the environment before it calls
  /// again. Throws Unavailable if the model cannot be reached.
  virtual OrStop<Proposal> propose() = 0;
};

class Agent {
 public:
  virtual ~Agent() = default;

  virtual std::string name() const = 0;

  /// Returns how many proposers run in parallel.
  virtual int proposers() const { return 1; }

  /// The proposer continues from its last entry in the journal.
  virtual std::unique_ptr<Proposer> make_proposer(Environment& environment, Journal& journal,
                                                  int index) const = 0;
};

}  // namespace tuner::agent
