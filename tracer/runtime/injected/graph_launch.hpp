// One launch of a graph, in which kernels are replaced by probed ones, or have their inputs copied.
#pragma once

#include <deque>

#include "tracer/runtime/injected/graph_parts.hpp"
#include "tracer/runtime/injected/input_copy.hpp"
#include "tracer/runtime/injected/node_launch.hpp"
#include "tracer/runtime/injected/selector.hpp"

namespace tuner::tracer {

class GraphLaunch {
 public:
  /// Offers each of the graph's kernels. The graph must have a copy.
  GraphLaunch(Graphs::Known& known, CUstream stream, Selector& selector, InputCopier& copier);

  bool has_wanted_kernels() const { return !wanted_.empty(); }

  /// Returns the kernels that got probes.
  std::vector<LoadedKernel> add_probes(PendingLaunch& pending);

  /// Launches all parts of the graph but the last, and copies inputs between them. Then it puts
  /// what is left to launch into `executable`, and returns its owner. Returns null if the program's
  /// own graph is to run. It throws only before anything has been launched.
  Executable begin(CUgraphExec& executable);

 private:
  struct Wanted {
    Wanted(std::size_t number, const Graph::KernelNode& node, LoadedKernel loaded, CUstream stream)
        : index(number), kernel(std::move(loaded)), launch(node, kernel.function, stream) {}

    std::size_t index;  ///< In `kernels_`.
    LoadedKernel kernel;
    NodeLaunch launch;
    std::uint32_t traced_launch = 0;
  };

  void ask_for_copy(const Wanted& wanted);
  std::vector<GraphPart> cut_for_copies();
  void copy_inputs(const GraphPart& part);

  Graphs::Known& known_;
  CUstream stream_;
  Selector& selector_;
  InputCopier& copier_;
  Graph graph_{known_.copy->handle()};
  std::vector<Graph::KernelNode> kernels_ = graph_.kernels();
  std::vector<Selector::Known*> identities_;  ///< One for each of `kernels_`.
  std::deque<Wanted> wanted_;
  std::deque<Wanted> traced_before_;
  std::map<CUgraphNode, const Wanted*> to_copy_;
  bool has_probes_ = false;
  bool is_stream_busy_ = false;
};

}  // namespace tuner::tracer
