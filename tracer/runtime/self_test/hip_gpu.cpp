// This file has run only against the tests' mock of ROCm.
#include <fmt/core.h>
#include <hip/hip_runtime_api.h>

#include <bit>

#include "platform/errors.hpp"
#include "platform/process/shared_library.hpp"
#include "tracer/runtime/protocol/self_test_launches.hpp"
#include "tracer/runtime/self_test/gpu.hpp"

namespace tuner::tracer::self_test {
namespace {

hipModule_t module = nullptr;

const SharedLibrary& hip() {
  static const SharedLibrary library = [] {
    for (const char* version : {"7", "6", "5"}) {
      try {
        return SharedLibrary(std::string("libamdhip64.so.") + version);
      } catch (const Unavailable&) {
        continue;
      }
    }
    throw Unavailable("ROCm's libamdhip64 is missing");
  }();
  return library;
}

template <class Function>
void call(const char* name, auto... arguments) {
  const hipError_t status = hip().function<Function>(name)(arguments...);
  if (status == hipSuccess) return;
  throw std::runtime_error(
      fmt::format("{} (from {})",
                  hip().function<decltype(hipGetErrorString)>("hipGetErrorString")(status), name));
}

// Newer headers rename functions by macro, so the name is expanded first.
#define TUNER_HIP_NAME(name) #name
#define TUNER_HIP(name, ...) call<decltype(name)>(TUNER_HIP_NAME(name), __VA_ARGS__)

}  // namespace

void open_gpu(const std::string& wanted, const Bytes& binary) {
  int count = 0;
  TUNER_HIP(hipGetDeviceCount, &count);
  for (int device = 0; device < count; ++device) {
    hipDeviceProp_t facts{};
    TUNER_HIP(hipGetDeviceProperties, &facts, device);
    const std::string_view with_features = static_cast<const char*>(facts.gcnArchName);
    if (with_features.substr(0, with_features.find(':')) != wanted) continue;
    TUNER_HIP(hipSetDevice, device);
    TUNER_HIP(hipModuleLoadData, &module, binary.data());
    return;
  }
  throw Unavailable("the program's GPU is not visible");
}

std::uint64_t upload(std::span<const std::uint32_t> words) {
  void* buffer = nullptr;  // NOLINT(misc-const-correctness): the runtime writes it.
  call<hipError_t(void**, std::size_t)>("hipMalloc", &buffer, buffer_bytes);
  TUNER_HIP(hipMemcpy, buffer, words.data(), words.size_bytes(), hipMemcpyHostToDevice);
  return std::bit_cast<std::uint64_t>(buffer);
}

void launch(const Kernel& kernel, void** arguments) {
  hipFunction_t function = nullptr;
  TUNER_HIP(hipModuleGetFunction, &function, module, kernel.name);
  TUNER_HIP(hipModuleLaunchKernel, function, blocks, 1U, 1U, threads_in_block, 1U, 1U, 0U, nullptr,
            arguments, nullptr);
}

void download(std::uint64_t from, std::span<std::uint32_t> words) {
  call<decltype(hipDeviceSynchronize)>("hipDeviceSynchronize");
  TUNER_HIP(hipMemcpy, words.data(), std::bit_cast<void*>(from), words.size_bytes(),
            hipMemcpyDeviceToHost);
}

}  // namespace tuner::tracer::self_test
