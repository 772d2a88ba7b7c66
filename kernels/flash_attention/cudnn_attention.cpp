// The kernel to beat: the fastest of all the plans that cuDNN offers for a shape.
#include <cuda_runtime_api.h>
#include <cudnn_frontend.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <set>
#include <stdexcept>
#include <thread>

#include "attention.hpp"

namespace {

namespace frontend = cudnn_frontend;
using frontend::graph::Graph;

enum TensorId : std::uint8_t { q_id = 1, k_id, v_id, o_id };

void require(frontend::error_t status) {
  if (status.is_bad()) throw std::runtime_error("cuDNN: " + status.get_message());
}

void require(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// One for the life of the worker, which ends without running destructors.
cudnnHandle_t handle() {
  static auto* const shared = [] {
    cudnnHandle_t created = nullptr;
    require(cudnnCreate(&created));
    return created;
  }();
  return shared;
}

using DeviceMemory = std::unique_ptr<void, decltype(&cudaFree)>;

DeviceMemory allocate(std::int64_t bytes) {
  void* address = nullptr;
  require(cudaMalloc(&address, static_cast<std::size_t>(std::max<std::int64_t>(bytes, 1))));
  return {address, &cudaFree};
}

std::unique_ptr<Graph> describe(const Attention& size) {
  auto graph = std::make_unique<Graph>();
  graph->set_io_data_type(frontend::DataType_t::BFLOAT16)
      .set_intermediate_data_type(frontend::DataType_t::FLOAT)
      .set_compute_data_type(frontend::DataType_t::FLOAT);
  const std::int64_t token = size.heads * size.head_size;
  const std::vector<std::int64_t> extents{size.batch, size.heads, size.length, size.head_size};
  const std::vector<std::int64_t> strides{size.length * token, size.head_size, token, 1};
  const auto input = [&](TensorId id) {
    return graph->tensor(
        frontend::graph::Tensor_attributes().set_uid(id).set_dim(extents).set_stride(strides));
  };
  const auto options = frontend::graph::SDPA_attributes()
                           .set_generate_stats(false)
                           .set_causal_mask(size.causal)
                           .set_attn_scale(1.0F / std::sqrt(static_cast<float>(size.head_size)));
  const auto output = graph->sdpa(input(q_id), input(k_id), input(v_id), options)[0];
  output->set_output(true).set_uid(o_id).set_dim(extents).set_stride(strides);
  require(graph->validate());
  require(graph->build_operation_graph(handle()));
  require(graph->create_execution_plans(
      {frontend::HeurMode_t::A, frontend::HeurMode_t::B, frontend::HeurMode_t::FALLBACK}));
  return graph;
}

/// cuDNN's frontend adds pointers into the graph to the map that it is given, and never replaces
/// one. A map that outlived its graph would feed the next a stale scale, so each run gets a copy.
using Addresses = std::unordered_map<std::int64_t, void*>;

/// The best of several rested pairs of runs. A run before each pair hides the host's launch time.
float best_milliseconds(const Graph& graph, std::int64_t plan, const Addresses& addresses) {
  const DeviceMemory workspace = allocate(graph.get_workspace_size_plan_at_index(plan));
  const auto run = [&] {
    Addresses copy = addresses;
    require(graph.execute_plan_at_index(handle(), copy, workspace.get(), plan));
  };
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  require(cudaEventCreate(&start));
  require(cudaEventCreate(&stop));
  float best = std::numeric_limits<float>::max();
  for (int round = 0; round < 5; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(15));
    run();
    require(cudaEventRecord(start));
    run();
    run();
    require(cudaEventRecord(stop));
    require(cudaEventSynchronize(stop));
    float elapsed = 0;
    require(cudaEventElapsedTime(&elapsed, start, stop));
    best = std::min(best, elapsed);
  }
  require(cudaEventDestroy(start));
  require(cudaEventDestroy(stop));
  return best;
}

/// Returns the plan's description, a zero byte, and the serialized plan. That holds the compiled
/// kernel, which spares later jobs cuDNN's run-time compilation.
tuner::Memo find_fastest_plan(const Attention& size, const Addresses& addresses) {
  require(cudnnSetStream(handle(), nullptr));
  const std::unique_ptr<Graph> graph = describe(size);
  std::set<std::string> tried;
  int timed = 0;
  float fastest_milliseconds = std::numeric_limits<float>::max();
  std::string fastest_name;
  tuner::Memo fastest;
  for (std::int64_t plan = 0; plan < graph->get_execution_plan_count(); ++plan) {
    std::string name;
    require(graph->get_plan_name_at_index(plan, name));
    if (!tried.insert(name).second || graph->build_plan_at_index(plan).is_bad()) continue;
    ++timed;
    const float milliseconds = best_milliseconds(*graph, plan, addresses);
    if (milliseconds < fastest_milliseconds) {
      fastest_milliseconds = milliseconds;
      fastest_name = name;
      require(graph->serialize(fastest));  // The plan built last is the one that it writes.
    }
  }
  if (timed == 0) throw std::runtime_error("cuDNN has no attention plan for this shape and GPU");
  const std::string description = fastest_name + ", fastest of " + std::to_string(timed);
  tuner::Memo memo(description.begin(), description.end());
  memo.push_back(0);
  memo.insert(memo.end(), fastest.begin(), fastest.end());
  return memo;
}

class CudnnAttention : public tuner::Reference {
 public:
  CudnnAttention(const Attention& size, const tuner::Buffers& buffers, tuner::Memo& memo)
      : addresses_{{q_id, buffers.at("q")},
                   {k_id, buffers.at("k")},
                   {v_id, buffers.at("v")},
                   {o_id, buffers.at("o")}} {
    if (memo.empty()) memo = find_fastest_plan(size, addresses_);
    const auto divider = std::ranges::find(memo, 0);
    algorithm_.assign(memo.begin(), divider);
    require(graph_.deserialize(handle(), tuner::Memo(divider + 1, memo.end())));
    workspace_ = allocate(graph_.get_workspace_size());
  }

  void enqueue(tuner::Stream stream) override {
    require(cudnnSetStream(handle(), stream));
    Addresses copy = addresses_;
    require(graph_.execute(handle(), copy, workspace_.get()));
  }

  std::string name() const override {
    const std::size_t version = cudnnGetVersion();
    return "cuDNN " + std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) +
           "." + std::to_string(version % 100);
  }

  std::string algorithm() const override { return algorithm_; }

 private:
  Addresses addresses_;
  Graph graph_;
  std::string algorithm_;
  DeviceMemory workspace_{nullptr, &cudaFree};
};

}  // namespace

std::unique_ptr<tuner::Reference> make_cudnn_attention(const Attention& attention,
                                                       const tuner::Buffers& buffers,
                                                       tuner::Memo& fastest_plan) {
  return std::make_unique<CudnnAttention>(attention, buffers, fastest_plan);
}
