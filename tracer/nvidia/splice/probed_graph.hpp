// The kernel with its probes in place, as a graph, before any bytes are laid out.
#pragma once

#include <cstddef>
#include <vector>

#include "tracer/nvidia/plan/plan.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

class ProbedGraph {
 public:
  struct Node {
    const Instruction* instruction = nullptr;
    /// A probe instruction's site, or the last site before a kernel instruction.
    Site site;
    Word* probe = nullptr;  ///< Points into the insertions. Null for a kernel instruction.
    std::vector<std::size_t> successors;
    std::vector<std::size_t> predecessors;
  };

  ProbedGraph(const SplicePlan& plan, const ControlFlow& flow, Insertions& insertions);
  ProbedGraph(const ProbedGraph&) = delete;
  ProbedGraph& operator=(const ProbedGraph&) = delete;
  ~ProbedGraph() = default;

  /// In the order of the code.
  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  void link(std::size_t from, std::size_t to);

  std::vector<Instruction> probes_;
  std::vector<Node> nodes_;
};

}  // namespace tuner::tracer::nvidia
