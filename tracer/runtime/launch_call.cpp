#include "tracer/runtime/launch_call.hpp"

#include <span>

#include "tracer/runtime/driver.hpp"

namespace tuner::tracer {
namespace {

/// The fields have the same names in every launch's parameters, a CUlaunchConfig and a graph's
/// node.
template <class Sizes>
LaunchCall sized(CUfunction& function, const Sizes& sizes) {
  return {.function = &function,
          .shape = {{sizes.gridDimX, sizes.gridDimY, sizes.gridDimZ},
                    {sizes.blockDimX, sizes.blockDimY, sizes.blockDimZ}},
          .shared_bytes = sizes.sharedMemBytes};
}

template <class Parameters, class Sizes>
LaunchCall view(const DriverCall& call, Parameters& parameters, const Sizes& sizes) {
  LaunchCall launch = sized(parameters.f, sizes);
  launch.stream = stream_in(call, sizes.hStream);
  launch.arguments = parameters.kernelParams;
  if constexpr (requires { parameters.extra; }) launch.extra = parameters.extra;
  return launch;
}

std::uint32_t cluster_blocks(const CUlaunchConfig& config) {
  if (config.attrs == nullptr) return 1;
  for (const CUlaunchAttribute& each : std::span(config.attrs, config.numAttrs)) {
    if (each.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) continue;
    return each.value.clusterDim.x * each.value.clusterDim.y * each.value.clusterDim.z;
  }
  return 1;
}

}  // namespace

std::optional<LaunchCall> as_launch(const DriverCall& call) {
  switch (call.id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
      return view(call, call.as<cuLaunchKernel_params>(), call.as<cuLaunchKernel_params>());
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz: {
      auto& parameters = call.as<cuLaunchCooperativeKernel_params>();
      return view(call, parameters, parameters);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: {
      auto& parameters = call.as<cuLaunchKernelEx_params>();
      if (parameters.config == nullptr) return std::nullopt;
      LaunchCall launch = view(call, parameters, *parameters.config);
      launch.shape.cluster_blocks = cluster_blocks(*parameters.config);
      return launch;
    }
    default:
      return std::nullopt;
  }
}

LaunchCall as_launch(CUDA_KERNEL_NODE_PARAMS& node) {
  if (node.func == nullptr) node.func = reinterpret_cast<CUfunction>(node.kern);
  LaunchCall launch = sized(node.func, node);
  launch.arguments = node.kernelParams;
  launch.extra = node.extra;
  return launch;
}

CUstream stream_in(const DriverCall& call, CUstream given) {
  return given == nullptr && call.name.ends_with("_ptsz") ? CU_STREAM_PER_THREAD : given;
}

Bytes parameter_bytes(CUfunction function, const LaunchCall& launch) {
  const char* packed = nullptr;
  std::size_t packed_bytes = 0;
  for (void* const* entry = launch.extra; entry != nullptr && entry[0] != CU_LAUNCH_PARAM_END;
       entry += 2) {
    if (entry[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const char*>(entry[1]);
    if (entry[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) {
      packed_bytes = *static_cast<std::size_t*>(entry[1]);
    }
  }
  if (packed != nullptr) return {packed, packed_bytes};
  Bytes bytes;
  std::size_t offset = 0;
  std::size_t size = 0;
  for (std::size_t index = 0;
       launch.arguments != nullptr &&
       TUNER_CUDA_STATUS(cuFuncGetParamInfo, function, index, &offset, &size) == CUDA_SUCCESS;
       ++index) {
    bytes.resize(offset);
    bytes.append(static_cast<const char*>(launch.arguments[index]), size);
  }
  return bytes;
}

}  // namespace tuner::tracer
