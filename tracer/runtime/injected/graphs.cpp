#include "tracer/runtime/injected/graphs.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

Dependencies dependencies_of(CUgraphNode node) {
  std::size_t count = 0;
  TUNER_CUDA(cuGraphNodeGetDependencies, node, nullptr, nullptr, &count);
  std::vector<CUgraphNode> earlier(count);
  std::vector<CUgraphEdgeData> edges(count);
  if (count > 0) TUNER_CUDA(cuGraphNodeGetDependencies, node, earlier.data(), edges.data(), &count);
  Dependencies found;
  for (std::size_t at = 0; at < count; ++at) {
    const bool overlaps = edges[at].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC ||
                          edges[at].from_port != CU_GRAPH_KERNEL_NODE_PORT_DEFAULT;
    (overlaps ? found.programmatic : found.full).push_back(earlier[at]);
  }
  return found;
}

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  std::size_t count = 0;
  TUNER_CUDA(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) TUNER_CUDA(cuGraphGetNodes, graph, nodes.data(), &count);
  return nodes;
}

CUgraphNodeType type_of(CUgraphNode node) {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  TUNER_CUDA(cuGraphNodeGetType, node, &type);
  return type;
}

CUgraph child_graph_of(CUgraphNode node) {
  CUgraph child = nullptr;
  TUNER_CUDA(cuGraphChildGraphNodeGetGraph, node, &child);
  return child;
}

namespace {

/// Returns the nodes that have ended by the time that `node` starts.
std::vector<CUgraphNode> ended_before(CUgraphNode node) {
  std::set<CUgraphNode> ended;
  std::set<CUgraphNode> seen{node};
  for (std::vector unvisited{node}; !unvisited.empty();) {
    const Dependencies dependencies = dependencies_of(unvisited.back());
    unvisited.pop_back();
    ended.insert(dependencies.full.begin(), dependencies.full.end());
    for (CUgraphNode overlapped : dependencies.programmatic) {
      if (seen.insert(overlapped).second) unvisited.push_back(overlapped);
    }
  }
  return {ended.begin(), ended.end()};
}

/// The program may set a constant in a node of the same graph, so the copy is a node too. It goes
/// before the kernels that this kernel overlaps, since a copy between them would end the overlap.
void copy_before(const Graph::KernelNode& kernel, const ProbedFunction::Copy& constant) {
  CUgraphNode head = kernel.node;
  for (Dependencies each = dependencies_of(head);
       each.full.empty() && each.programmatic.size() == 1; each = dependencies_of(head)) {
    head = each.programmatic.front();
  }
  const std::vector<CUgraphNode> earlier = ended_before(head);
  CUDA_MEMCPY3D copy{};  // NOLINT(bugprone-invalid-enum-default-initialization): set below.
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = constant.from;
  copy.dstDevice = constant.to;
  copy.WidthInBytes = constant.bytes;
  copy.Height = copy.Depth = 1;
  CUgraphNode node = nullptr;
  TUNER_CUDA(cuGraphAddMemcpyNode, &node, kernel.graph, earlier.data(), earlier.size(), &copy,
             current_context());
  TUNER_CUDA(cuGraphAddDependencies, kernel.graph, &node, &head, nullptr, 1);
}

/// The first two parameters of every call that changes a node of an executable graph.
struct Change {
  CUgraphExec executable;
  CUgraphNode node;
};

}  // namespace

Graph::Graph(CUgraph original) { TUNER_CUDA(cuGraphClone, &graph_, original); }

// NOLINTNEXTLINE(bugprone-exception-escape): the driver that made it is loaded.
Graph::~Graph() { TUNER_CUDA_STATUS(cuGraphDestroy, graph_); }

std::vector<Graph::KernelNode> Graph::kernels() const {
  std::vector<KernelNode> kernels;
  for (std::vector unvisited{graph_}; !unvisited.empty();) {
    CUgraph graph = unvisited.back();
    unvisited.pop_back();
    for (CUgraphNode node : nodes_of(graph)) {
      const CUgraphNodeType type = type_of(node);
      if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        unvisited.push_back(child_graph_of(node));
      } else if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        TUNER_CUDA(cuGraphKernelNodeGetParams, node,
                   &kernels.emplace_back(KernelNode{graph, node}).parameters);
      }
    }
  }
  return kernels;
}

void Graph::substitute(const KernelNode& kernel, const ProbedFunction& probed_function,
                       Bytes arguments) {
  std::size_t size = arguments.size();
  std::array<void*, 5> packed{CU_LAUNCH_PARAM_BUFFER_POINTER, arguments.data(),
                              CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CUDA_KERNEL_NODE_PARAMS parameters = kernel.parameters;
  parameters.func = probed_function.function();
  parameters.kern = nullptr;
  parameters.kernelParams = nullptr;
  parameters.extra = size > 0 ? packed.data() : nullptr;
  TUNER_CUDA(cuGraphKernelNodeSetParams, kernel.node, &parameters);
  for (const ProbedFunction::Copy& constant : probed_function.constants()) {
    copy_before(kernel, constant);
  }
}

void Graphs::note(const DriverCall& call) {
  if (call.entering || call.result != CUDA_SUCCESS) return;
  if (call.name.starts_with("cuGraphInstantiate")) {
    const auto& made = call.as<cuGraphInstantiateWithFlags_params>();
    remember(*made.phGraphExec, made.hGraph);
  } else if (call.name.starts_with("cuGraphExecUpdate")) {
    const auto& update = call.as<cuGraphExecUpdate_v2_params>();
    // An update does not re-enable disabled nodes, so it does not clear an obstacle.
    const Known* known = find(update.hGraphExec);
    if (known != nullptr && known->obstacle.empty()) remember(update.hGraphExec, update.hGraph);
  } else if (call.name == "cuGraphExecDestroy") {
    known_.erase(call.as<cuGraphExecDestroy_params>().hGraphExec);
  } else if (call.name == "cuGraphNodeSetEnabled" ||
             (call.name.starts_with("cuGraphExec") &&
              call.name.find("Set") != std::string_view::npos)) {
    Known* known = find(call.as<Change>().executable);
    if (known == nullptr || !known->copy) return;
    known->exhausted = false;
    CUgraphNode node = nullptr;
    const bool followed =
        call.id == CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2 &&
        TUNER_CUDA_STATUS(cuGraphNodeFindInClone, &node, call.as<Change>().node,
                          known->copy->handle()) == CUDA_SUCCESS &&
        TUNER_CUDA_STATUS(cuGraphKernelNodeSetParams, node,
                          call.as<cuGraphExecKernelNodeSetParams_v2_params>().nodeParams) ==
            CUDA_SUCCESS;
    if (!followed) known->obstacle = fmt::format("its graph was changed by {}", call.name);
  }
}

void Graphs::remember(CUgraphExec executable, CUgraph graph) {
  Known& known = known_[executable] = {};
  try {
    known.copy = std::make_unique<Graph>(graph);
    cuuint64_t flags = 0;
    TUNER_CUDA(cuGraphExecGetFlags, executable, &flags);
    if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0) {
      known.obstacle = "its graph can be launched from the device";
    }
  } catch (const CudaError& error) {
    known.obstacle = fmt::format(
        "the driver cannot copy a graph with allocations or conditions: {}", error.what());
  }
}

Graphs::Known* Graphs::find(CUgraphExec executable) {
  const auto found = known_.find(executable);
  return found == known_.end() ? nullptr : &found->second;
}

}  // namespace tuner::tracer
