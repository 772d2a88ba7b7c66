// An executable graph cannot be read or copied, and programs often destroy its source graph. So the
// tracer keeps a clone of the source graph, and builds a probed graph from it for one launch.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tracer/runtime/cuda/probed_function.hpp"
#include "tracer/runtime/cuda/watcher.hpp"

namespace tuner::tracer {

struct Dependencies {
  std::vector<CUgraphNode> full;
  std::vector<CUgraphNode> programmatic;  ///< Kernels that the node may overlap.
};

Dependencies dependencies_of(CUgraphNode node);
std::vector<CUgraphNode> nodes_of(CUgraph graph);
CUgraphNodeType type_of(CUgraphNode node);

/// The node must be of the type that holds a graph.
CUgraph child_graph_of(CUgraphNode node);

class Graph {
 public:
  struct KernelNode {
    CUgraph graph = nullptr;  ///< The graph or child graph that holds the node.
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

  /// Makes the node launch the probed function. `arguments` are the node's packed arguments.
  static void substitute(const KernelNode& kernel, const ProbedFunction& probed_function,
                         Bytes arguments);

 private:
  CUgraph graph_ = nullptr;
};

class Graphs {
 public:
  struct Known {
    std::unique_ptr<Graph> copy;
    std::string obstacle;    ///< Why the graph cannot be traced. Empty if it can.
    bool exhausted = false;  ///< None of the graph's kernels will be traced again.
    /// Traced launches whose inputs are to be copied at the graph's next launch, by their kernel's
    /// index in `Graph::kernels`.
    std::map<std::size_t, std::uint32_t> uncopied{};
  };

  /// Tracks the calls that create, change and destroy executable graphs.
  void note(const DriverCall& call);

  Known* find(CUgraphExec executable);

 private:
  void remember(CUgraphExec executable, CUgraph graph);

  std::map<CUgraphExec, Known> known_;
};

}  // namespace tuner::tracer
