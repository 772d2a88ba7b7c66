#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace tuner::tracer {

/// A control-flow graph with one node per instruction.
class ControlFlow {
 public:
  /// The outgoing edges of one instruction.
  struct Exits {
    bool falls_through = false;
    std::optional<std::size_t> jump{};
    std::vector<std::size_t> table{};  ///< The targets of an indirect branch, a call or a return.
  };

  /// Calls `exits_of` only for reachable instructions.
  ControlFlow(std::size_t size, const std::function<Exits(std::size_t)>& exits_of);

  std::size_t size() const { return steps_.size(); }
  bool reachable(std::size_t at) const { return steps_[at].reachable; }
  bool falls_through(std::size_t at) const { return steps_[at].falls_through; }
  /// The target of a direct branch. A jump table's targets appear only in `successors`.
  std::optional<std::size_t> jump(std::size_t at) const { return steps_[at].jump; }
  bool is_jump_target(std::size_t at) const { return steps_[at].is_jump_target; }

  /// Whether `at` and `at + 1` are in the same basic block.
  bool continues_basic_block(std::size_t at) const {
    return falls_through(at) && successors(at).size() == 1 && !is_jump_target(at + 1);
  }

  const std::vector<std::size_t>& successors(std::size_t at) const { return steps_[at].successors; }
  const std::vector<std::size_t>& predecessors(std::size_t at) const {
    return steps_[at].predecessors;
  }

  /// For each instruction, whether some path from it reaches a goal instruction.
  std::vector<bool> leads_to(const std::function<bool(std::size_t)>& is_goal) const;

 private:
  struct Step {
    bool reachable = false;
    bool falls_through = false;
    bool is_jump_target = false;
    std::optional<std::size_t> jump;
    std::vector<std::size_t> successors;
    std::vector<std::size_t> predecessors;
  };

  std::vector<Step> steps_;
};

}  // namespace tuner::tracer
