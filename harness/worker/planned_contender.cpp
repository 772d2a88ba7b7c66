#include "harness/worker/planned_contender.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

/// A burst must fit in the driver's queue while the stream stands at the gate.
constexpr std::size_t most_launches = 16;

std::unique_ptr<CUtensorMap> encode(const TensorMap& map, void* address) {
  constexpr std::array types{CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
                             CU_TENSOR_MAP_DATA_TYPE_FLOAT32};
  constexpr std::array swizzles{0U, 32U, 64U, 128U};  // In the order of CUtensorMapSwizzle.
  const std::size_t rank = map.extents.size();
  const auto* swizzle = std::ranges::find(swizzles, map.swizzle_bytes);
  if (map.box.size() != rank || map.strides_bytes.size() + 1 != rank || swizzle == swizzles.end()) {
    throw InputError(
        fmt::format("the tensor map of {} needs a box of its rank, one stride fewer, "
                    "and a swizzle of 0, 32, 64 or 128 bytes",
                    map.buffer));
  }
  // The driver wants a stride array even at rank 1.
  std::vector<cuuint64_t> strides(map.strides_bytes.begin(), map.strides_bytes.end());
  strides.push_back(0);
  const std::vector<cuuint32_t> every_element(rank, 1);
  auto encoded = std::make_unique<CUtensorMap>();
  TUNER_CUDA(cuTensorMapEncodeTiled, encoded.get(), types.at(static_cast<std::size_t>(map.type)),
             static_cast<cuuint32_t>(rank), address, map.extents.data(), strides.data(),
             map.box.data(), every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
             static_cast<CUtensorMapSwizzle>(swizzle - swizzles.begin()),
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return encoded;
}

std::vector<std::size_t> parameter_sizes(CUfunction function) {
  std::vector<std::size_t> sizes;
  std::size_t offset = 0;
  std::size_t size = 0;
  while (TUNER_CUDA_STATUS(cuFuncGetParamInfo, function, sizes.size(), &offset, &size) ==
         CUDA_SUCCESS) {
    sizes.push_back(size);
  }
  return sizes;
}

}  // namespace

PlannedContender::PlannedContender(std::shared_ptr<const Bytes> cubin, const tracer::Module& module,
                                   Plan plan, Buffers buffers, std::uint64_t guard_bytes,
                                   Queue& queue)
    : cubin_(std::move(cubin)),
      plan_(std::move(plan)),
      buffers_(std::move(buffers)),
      queue_(queue) {
  if (plan_.launches.size() > most_launches || plan_.scratch.size() > most_launches) {
    throw InputError(
        fmt::format("a plan may have {} launches, and as many scratch buffers", most_launches));
  }
  for (const Scratch& scratch : plan_.scratch) {
    scratch_.emplace_back(clip(scratch.name, 100), scratch.bytes, guard_bytes, queue.stream());
    if (!buffers_.emplace(scratch.name, scratch_.back().pointer()).second) {
      throw InputError(fmt::format("the scratch buffer's name {} is taken", scratch.name));
    }
  }
  for (Launch& launch : plan_.launches) {
    bound_.push_back(bind(launch, module.function(launch.kernel)));
  }
}

void*& PlannedContender::buffer(const std::string& name) {
  if (const auto found = buffers_.find(name); found != buffers_.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(buffers_.size());
  for (const auto& [other, address] : buffers_) known.push_back(other);
  throw InputError(fmt::format("there is no buffer {}; {}", clip(name, 100), suggest(name, known)));
}

PlannedContender::BoundLaunch PlannedContender::bind(Launch& launch, CUfunction function) {
  const std::vector<std::size_t> sizes = parameter_sizes(function);
  if (sizes.size() != launch.arguments.size()) {
    throw InputError(fmt::format("{} takes {} arguments, and the plan gives {}", launch.kernel,
                                 sizes.size(), launch.arguments.size()));
  }
  BoundLaunch bound{function, {}};
  for (Argument& argument : launch.arguments) {
    std::pair<void*, std::size_t> value;
    if (auto* scalar = std::get_if<Scalar>(&argument)) {
      value = {scalar->bytes.data(), scalar->bytes.size()};
    } else if (const auto* pointer = std::get_if<Pointer>(&argument)) {
      value = {static_cast<void*>(&buffer(pointer->buffer)), sizeof(void*)};
    } else {
      const auto& map = std::get<TensorMap>(argument);
      value = {tensor_maps_.emplace_back(encode(map, buffer(map.buffer))).get(),
               sizeof(CUtensorMap)};
    }
    const std::size_t index = bound.arguments.size();
    if (value.second != sizes[index]) {
      throw InputError(fmt::format("argument {} of {} has {} bytes, and the plan gives {}",
                                   index + 1, launch.kernel, sizes[index], value.second));
    }
    bound.arguments.push_back(value.first);
  }
  tracer::allow_shared_bytes(function, launch.shared_bytes);
  return bound;
}

void PlannedContender::enqueue(tracer::Substitute substitute) {
  for (std::size_t index = 0; index < scratch_.size(); ++index) {
    if (plan_.scratch[index].zeroed) scratch_[index].set(0, queue_.stream());
  }
  for (std::size_t index = 0; index < bound_.size(); ++index) {
    const Launch& launch = plan_.launches[index];
    CUlaunchAttribute cluster{};
    cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    cluster.value.clusterDim = {launch.cluster.x, launch.cluster.y, launch.cluster.z};
    const bool clustered = launch.cluster.x * launch.cluster.y * launch.cluster.z != 1;
    const CUlaunchConfig config{
        launch.grid.x,  launch.grid.y,       launch.grid.z,   launch.block.x, launch.block.y,
        launch.block.z, launch.shared_bytes, queue_.stream(), &cluster,       clustered ? 1U : 0U};
    const bool replaced = substitute.function != nullptr && substitute.launch == index;
    TUNER_CUDA(cuLaunchKernelEx, &config, replaced ? substitute.function : bound_[index].function,
               bound_[index].arguments.data(), nullptr);
  }
}

std::vector<tracer::ObservedLaunch> PlannedContender::launches() {
  std::vector<tracer::ObservedLaunch> launches;
  launches.reserve(plan_.launches.size());
  for (std::size_t index = 0; index < bound_.size(); ++index) {
    const Launch& launch = plan_.launches[index];
    launches.push_back({.kernel = {launch.kernel, bound_[index].function, cubin_},
                        .shape = {{launch.grid.x, launch.grid.y, launch.grid.z},
                                  {launch.block.x, launch.block.y, launch.block.z}},
                        .shared_bytes = launch.shared_bytes});
  }
  return launches;
}

}  // namespace tuner::harness
