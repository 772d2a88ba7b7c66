#pragma once

#include <string>
#include <vector>

#include "agent/agent.hpp"
#include "agent/model.hpp"

namespace tuner::agent {

/// A working copy of the kernel, and the tools with which a model changes and submits it.
class Workshop {
 public:
  Workshop(const Briefing& briefing, Bench& bench);

  static std::vector<ToolDescription> tools();

  /// A call that is wrong in any way changes nothing, and gets "error: " and the reason.
  std::string use(const ToolCall& call);

 private:
  std::string edit(const std::string& old_text, const std::string& new_text);
  std::string submit(const std::string& hypothesis, const KnobValues& changes);

  const std::vector<Knob>& knobs_;
  Bench& bench_;
  Candidate working_;
  Candidate best_;
  Feedback best_feedback_;
};

}  // namespace tuner::agent
