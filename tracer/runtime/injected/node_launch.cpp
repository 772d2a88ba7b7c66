#include "tracer/runtime/injected/node_launch.hpp"

#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

NodeLaunch::NodeLaunch(Graph::KernelNode node, CUfunction function, CUstream stream)
    : function_(function),
      call_(as_launch(node.parameters)),
      parameters_(parameter_bytes(function, call_)) {
  call_.function = &function_;
  call_.stream = stream;
  call_.arguments = nullptr;
  call_.extra = packed_.data();
  read_attributes(node.node);
  call_.attributes = attributes_;
}

/// A node has a value for each attribute, also for those that its launch call did not name.
void NodeLaunch::read_attributes(CUgraphNode node) {
  const auto read = [&](CUlaunchAttributeID id) {
    CUlaunchAttribute attribute{id, {}, {}};
    const CUresult status =
        TUNER_CUDA_STATUS(cuGraphKernelNodeGetAttribute, node, id, &attribute.value);
    return status == CUDA_SUCCESS ? attribute
                                  : CUlaunchAttribute{CU_LAUNCH_ATTRIBUTE_IGNORE, {}, {}};
  };
  call_.cooperative = read(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).value.cooperative != 0;
  if (const auto [x, y, z] = read(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).value.clusterDim;
      x * y * z > 1) {
    call_.cluster = {x, y, z};
    call_.shape.cluster_blocks = x * y * z;
    attributes_.push_back(read(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE));
  }
  attributes_.push_back(read(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW));
  const CUlaunchAttribute carveout = read(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  if (carveout.value.sharedMemCarveout > 0 && carveout.value.sharedMemCarveout <= 100) {
    attributes_.push_back(carveout);
  }
}

}  // namespace tuner::tracer
