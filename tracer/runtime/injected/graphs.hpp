// An executable graph cannot be read or copied, and programs often destroy the graph that it was
// made from. So a copy of that is kept, from which a probed stand-in can be made for one launch.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tracer/runtime/cuda/probed_function.hpp"
#include "tracer/runtime/cuda/watcher.hpp"

namespace tuner::tracer {

class Graph {
 public:
  struct KernelNode {
    CUgraph graph = nullptr;  ///< The child graph, if it is in one.
    CUgraphNode node = nullptr;
    CUDA_KERNEL_NODE_PARAMS parameters{};
  };

  /// Throws CudaError for a graph that the driver cannot copy.
  explicit Graph(CUgraph original);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  CUgraph handle() const { return graph_; }

  std::vector<KernelNode> kernels() const;

  /// `arguments` are the node's own, as bytes.
  static void substitute(const KernelNode& kernel, const ProbedFunction& probed_function,
                         Bytes arguments);

 private:
  CUgraph graph_ = nullptr;
};

class Graphs {
 public:
  struct Known {
    std::unique_ptr<Graph> copy;
    std::string obstacle;    ///< Why it cannot be traced, if so.
    bool exhausted = false;  ///< None of its kernels will be wanted again.
  };

  /// Follows the program's making, changing and destroying of executable graphs.
  void note(const DriverCall& call);

  Known* find(CUgraphExec executable);

 private:
  void remember(CUgraphExec executable, CUgraph graph);

  std::map<CUgraphExec, Known> known_;
};

}  // namespace tuner::tracer
