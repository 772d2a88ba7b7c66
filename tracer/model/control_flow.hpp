#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace tuner::tracer {

/// The edges between single instructions. A call is one opaque step, so the functions that share
/// the kernel's section are not reachable.
class ControlFlow {
 public:
  /// The ways on from one instruction.
  struct Exits {
    bool falls_through = false;
    std::optional<std::size_t> jump{};
    std::vector<std::size_t> table{};  ///< Where a jump table may send it.
  };

  /// Asks only about the instructions that can be reached.
  ControlFlow(std::size_t size, const std::function<Exits(std::size_t)>& exits_of);

  std::size_t size() const { return steps_.size(); }
  bool reachable(std::size_t at) const { return steps_[at].reachable; }
  bool falls_through(std::size_t at) const { return steps_[at].falls_through; }
  /// Nothing for a jump table, whose targets are among the successors.
  std::optional<std::size_t> jump(std::size_t at) const { return steps_[at].jump; }
  bool is_jump_target(std::size_t at) const { return steps_[at].is_jump_target; }

  /// The next instruction is the only one after this, and this the only one before that.
  bool runs_straight_on(std::size_t at) const {
    return falls_through(at) && successors(at).size() == 1 && !is_jump_target(at + 1);
  }

  const std::vector<std::size_t>& successors(std::size_t at) const { return steps_[at].successors; }
  const std::vector<std::size_t>& predecessors(std::size_t at) const {
    return steps_[at].predecessors;
  }

  /// For each instruction, whether some path from it meets a goal.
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
