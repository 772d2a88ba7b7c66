// Where a CUDA graph can be cut into parts that run one after another, so that a kernel's inputs
// can be copied between two parts. Cut number N lies just before node number N.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace tuner::tracer {

/// A graph is a list of these, in which each node follows all that it depends on.
struct OrderedNode {
  std::vector<std::size_t> dependencies{};
  std::vector<std::size_t> overlapped{};  ///< Those of `dependencies` that are programmatic.
  bool may_wait = false;                  ///< It could wait for a node on another branch.
};

class GraphCuts {
 public:
  enum class Overlap : bool { kept, given_up };

  GraphCuts(std::vector<OrderedNode> nodes, Overlap overlap);

  /// A cut is forbidden if a node before it could wait for one behind it, which would never start.
  /// It is also forbidden between two kernels whose overlap is to be kept.
  bool allows(std::size_t cut) const { return !forbidden_.at(cut); }

  /// Returns the last allowed cut at which the node has not run, and all its dependencies have.
  std::optional<std::size_t> cut_for(std::size_t node) const;

 private:
  void forbid_after(std::size_t earlier, std::size_t last_cut);
  std::size_t last_concurrent_with(std::size_t node) const;

  std::vector<OrderedNode> nodes_;
  std::vector<bool> forbidden_;
};

}  // namespace tuner::tracer
