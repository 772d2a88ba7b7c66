#include "harness/worker/gpu.hpp"

#include <fmt/core.h>

#include <array>

#include "platform/errors.hpp"
#include "tracer/runtime/driver.hpp"

namespace tuner::harness {
namespace {

constexpr CUdevice first_device = 0;

/// The driver API knows only its CUDA version. The release number is NVML's, which may be absent.
std::optional<std::string> driver_release() {
  try {
    const SharedLibrary nvml("libnvidia-ml.so.1");
    auto* get = nvml.function<int(char*, unsigned)>("nvmlSystemGetDriverVersion");
    std::array<char, 80> release{};
    if (nvml.function<int()>("nvmlInit_v2")() != 0 || get(release.data(), release.size()) != 0) {
      return std::nullopt;
    }
    return release.data();
  } catch (const Unavailable&) {
    return std::nullopt;
  }
}

}  // namespace

Gpu open_gpu() {
  using tracer::device_attribute;
  CUcontext context = nullptr;
  TUNER_CUDA(cuInit, 0);
  TUNER_CUDA(cuDevicePrimaryCtxRetain, &context, first_device);
  TUNER_CUDA(cuCtxSetCurrent, context);
  int cuda = 0;
  TUNER_CUDA(cuDriverGetVersion, &cuda);
  const std::string supported = fmt::format("CUDA {}.{}", cuda / 1000, cuda % 1000 / 10);
  if (cuda / 1000 < CUDA_VERSION / 1000) throw Unavailable("it supports only " + supported);
  // Both clocks are in kilohertz, and memory moves data on both edges of its own.
  const double memory_hertz = 2e3 * device_attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  return {.name = tracer::device_name(),
          .sm_version = device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                        device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .driver = "for " + supported,
          .device = {device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                     device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
                     device_attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)},
          .megahertz = device_attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1e3,
          .memory_gigabytes_per_second =
              memory_hertz * device_attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8e9};
}

Gpu describe_gpu() {
  Gpu gpu = open_gpu();
  gpu.driver = driver_release().value_or(gpu.driver);
  return gpu;
}

}  // namespace tuner::harness
