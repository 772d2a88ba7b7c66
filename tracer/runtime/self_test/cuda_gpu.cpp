#include "platform/errors.hpp"
#include "tracer/runtime/cuda/driver.hpp"
#include "tracer/runtime/protocol/self_test_launches.hpp"
#include "tracer/runtime/self_test/gpu.hpp"

namespace tuner::tracer::self_test {
namespace {

CUmodule module = nullptr;

}  // namespace

void open_gpu(const std::string& wanted, const Bytes& binary) {
  TUNER_CUDA(cuInit, 0);
  int count = 0;
  TUNER_CUDA(cuDeviceGetCount, &count);
  for (CUdevice device = 0; device < count; ++device) {
    if (device_card(device) != wanted) continue;
    CUcontext context = nullptr;
    TUNER_CUDA(cuDevicePrimaryCtxRetain, &context, device);
    TUNER_CUDA(cuCtxSetCurrent, context);
    module = Module(binary).handle();
    return;
  }
  throw Unavailable("the program's GPU is not visible");
}

std::uint64_t upload(std::span<const std::uint32_t> words) {
  CUdeviceptr buffer = 0;
  TUNER_CUDA(cuMemAlloc, &buffer, buffer_bytes);
  Stream().write(buffer, {reinterpret_cast<const char*>(words.data()), words.size_bytes()});
  return buffer;
}

void launch(const Kernel& kernel, void** arguments) {
  CUfunction function = nullptr;
  TUNER_CUDA(cuModuleGetFunction, &function, module, kernel.name);
  const CUlaunchConfig config{
      kernel.cuda_blocks, 1, 1, threads_in_block, 1, 1, 0, nullptr, nullptr, 0};
  TUNER_CUDA(cuLaunchKernelEx, &config, function, arguments, nullptr);
}

void download(std::uint64_t from, std::span<std::uint32_t> words) {
  TUNER_CUDA(cuCtxSynchronize);
  Stream().read(from, {reinterpret_cast<char*>(words.data()), words.size_bytes()});
}

}  // namespace tuner::tracer::self_test
