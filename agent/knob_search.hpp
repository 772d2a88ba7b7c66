#pragma once

#include "agent/interface/agent.hpp"

namespace tuner::agent {

/// Changes one knob at a time, starting from the best candidate that still has an untried change.
/// It first tries the knobs that may relieve that candidate's largest costs. The search is
/// deterministic: the same answers give the same path.
class KnobSearch : public Agent {
 public:
  /// `batch` candidates are built in parallel.
  explicit KnobSearch(int batch) : batch_(batch) {}

  std::string name() const override { return "knob search"; }
  std::unique_ptr<Proposer> make_proposer(Environment& environment, Journal& journal,
                                          int index) const override;

 private:
  int batch_;
};

}  // namespace tuner::agent
