#pragma once

#include "tracer/runtime/cuda/launch_call.hpp"
#include "tracer/runtime/injected/graphs.hpp"

namespace tuner::tracer {

/// What a kernel node launches. It stays valid when the node is changed or destroyed.
class NodeLaunch {
 public:
  /// `function` is the node's kernel in the current context, and `stream` is the graph's.
  NodeLaunch(Graph::KernelNode node, CUfunction function, CUstream stream);
  NodeLaunch(const NodeLaunch&) = delete;
  NodeLaunch& operator=(const NodeLaunch&) = delete;
  ~NodeLaunch() = default;

  const LaunchCall& call() const { return call_; }
  const Bytes& parameters() const { return parameters_; }

 private:
  void read_attributes(CUgraphNode node);

  CUfunction function_;
  LaunchCall call_;
  Bytes parameters_;
  std::size_t parameter_bytes_ = parameters_.size();
  std::array<void*, 5> packed_{CU_LAUNCH_PARAM_BUFFER_POINTER, parameters_.data(),
                               CU_LAUNCH_PARAM_BUFFER_SIZE, &parameter_bytes_, CU_LAUNCH_PARAM_END};
  std::vector<CUlaunchAttribute> attributes_;
};

}  // namespace tuner::tracer
