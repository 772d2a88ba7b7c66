#include "tracer/runtime/cuda/launch_call.hpp"

#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {
namespace {

/// Launch parameters, CUlaunchConfig and graph nodes all use the same field names for their sizes.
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

void read_attributes(const CUlaunchConfig& config, LaunchCall& launch) {
  if (config.attrs == nullptr) return;
  launch.attributes = {config.attrs, config.numAttrs};
  for (const CUlaunchAttribute& each : launch.attributes) {
    if (each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      launch.cooperative = each.value.cooperative != 0;
    }
    if (each.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) continue;
    const auto [x, y, z] = each.value.clusterDim;
    launch.cluster = {x, y, z};
    launch.shape.cluster_blocks = x * y * z;
  }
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
      LaunchCall launch = view(call, parameters, parameters);
      launch.cooperative = true;
      return launch;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: {
      auto& parameters = call.as<cuLaunchKernelEx_params>();
      if (parameters.config == nullptr) return std::nullopt;
      LaunchCall launch = view(call, parameters, *parameters.config);
      read_attributes(*parameters.config, launch);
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

bool launches_graph(const DriverCall& call) {
  return call.id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch ||
         call.id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz;
}

bool unloads_code(const DriverCall& call) {
  return call.name == "cuModuleUnload" || call.name == "cuLibraryUnload";
}

bool may_end_context(const DriverCall& call) {
  const std::string_view name = call.name;
  return name.starts_with("cuCtxDestroy") || name.starts_with("cuDevicePrimaryCtxRelease") ||
         name.starts_with("cuDevicePrimaryCtxReset") || name == "cuGreenCtxDestroy";
}

bool executes_immediately(CUstream stream) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  return TUNER_CUDA_STATUS(cuStreamIsCapturing, stream, &capture) == CUDA_SUCCESS &&
         capture == CU_STREAM_CAPTURE_STATUS_NONE;
}

std::vector<ParameterPlace> parameter_layout(CUfunction function) {
  std::vector<ParameterPlace> places;
  for (ParameterPlace next; TUNER_CUDA_STATUS(cuFuncGetParamInfo, function, places.size(),
                                              &next.offset, &next.bytes) == CUDA_SUCCESS;) {
    places.push_back(next);
  }
  return places;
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
  if (launch.arguments == nullptr) return bytes;
  for (std::size_t index = 0; const ParameterPlace place : parameter_layout(function)) {
    bytes.resize(place.offset);
    bytes.append(static_cast<const char*>(launch.arguments[index++]), place.bytes);
  }
  return bytes;
}

}  // namespace tuner::tracer
