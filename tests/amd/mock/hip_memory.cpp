// The mock's HIP: the device, its memory, streams and events. All streams are the one queue.
#include <hip/hip_runtime_api.h>

#include <bit>
#include <cstring>
#include <thread>

#include "tests/amd/mock/hsa.hpp"

using namespace tuner::test::mock;

namespace {

char* on_device(const void* memory, std::size_t bytes) {
  return device().memory.reach(std::bit_cast<std::uint64_t>(memory), bytes);
}

hipError_t later(const std::function<void()>& work) {
  enqueue([work] {
    work();
    return true;
  });
  return hipSuccess;
}

using Moment = std::optional<std::uint64_t>;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): HIP's differ by version.
const char* hipGetErrorString(hipError_t error) {
  return error == hipErrorNotReady ? "device not ready" : "the mock refuses";
}

hipError_t hipGetDeviceCount(int* count) {
  *count = 1;
  return hipSuccess;
}

hipError_t hipSetDevice(int number) { return number == 0 ? hipSuccess : hipErrorInvalidDevice; }

hipError_t hipGetDeviceProperties(hipDeviceProp_t* facts, int /*number*/) {
  *facts = {};
  std::string_view(gpu_name).copy(static_cast<char*>(facts->name), sizeof(facts->name) - 1);
  const std::string target = std::string(device().target.name) + ":xnack-";
  target.copy(static_cast<char*>(facts->gcnArchName), target.size());
  facts->multiProcessorCount = tuner::test::amd::Device::units;
  facts->sharedMemPerBlock = 65536;
  facts->l2CacheSize = 4096;
  facts->clockRate = 1'000'000;
  return hipSuccess;
}

hipError_t hipRuntimeGetVersion(int* version) {
  *version = HIP_VERSION;
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* /*value*/, hipDeviceAttribute_t /*which*/, int /*number*/) {
  return hipErrorInvalidValue;
}

hipError_t hipMalloc(void** memory, std::size_t bytes) {
  *memory = std::bit_cast<void*>(device().memory.allocate(bytes));
  return hipSuccess;
}

hipError_t hipExtMallocWithFlags(void** memory, std::size_t bytes, unsigned flags) {
  return flags == hipMallocSignalMemory && bytes != 8 ? hipErrorInvalidValue
                                                      : hipMalloc(memory, bytes);
}

hipError_t hipFree(void* memory) {
  return later([=] { device().memory.release(std::bit_cast<std::uint64_t>(memory)); });
}

hipError_t hipMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width,
                            std::size_t rows, hipStream_t /*stream*/) {
  return later([=] {
    for (std::size_t row = 0; row < rows; ++row) {
      std::memset(on_device(static_cast<char*>(to) + row * pitch, width), value, width);
    }
  });
}

hipError_t hipMemsetAsync(void* to, int value, std::size_t bytes, hipStream_t stream) {
  return hipMemset2DAsync(to, bytes, value, bytes, 1, stream);
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind /*kind*/,
                          hipStream_t /*stream*/) {
  return later([=] { std::memcpy(on_device(to, bytes), on_device(from, bytes), bytes); });
}

/// It does not wait for a non-blocking stream.
hipError_t hipMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                       std::size_t width, std::size_t rows, hipMemcpyKind kind) {
  for (std::size_t row = 0; row < rows; ++row) {
    char* target = static_cast<char*>(to) + row * to_pitch;
    const char* source = static_cast<const char*>(from) + row * from_pitch;
    on_device(kind == hipMemcpyHostToDevice ? target : source, width);
    std::memcpy(target, source, width);
  }
  return hipSuccess;
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind) {
  return hipMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned /*flags*/) {
  *stream = reinterpret_cast<hipStream_t>(&device());
  return hipSuccess;
}

hipError_t hipStreamQuery(hipStream_t /*stream*/) {
  return make_progress() ? hipSuccess : hipErrorNotReady;
}

hipError_t hipDeviceSynchronize() {
  while (!make_progress()) std::this_thread::yield();
  return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t /*stream*/) { return hipDeviceSynchronize(); }

hipError_t hipStreamWaitValue32(hipStream_t /*stream*/, void* word, std::uint32_t least,
                                unsigned flags, std::uint32_t mask) {
  if (flags != hipStreamWaitValueGte) return hipErrorInvalidValue;
  enqueue([=] { return (*static_cast<volatile std::uint32_t*>(word) & mask) >= least; });
  return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned /*flags*/) {
  *event = reinterpret_cast<hipEvent_t>(new Moment());
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t /*stream*/) {
  auto* moment = reinterpret_cast<Moment*>(event);
  moment->reset();
  return later([=] { *moment = device().turns++; });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  const Moment first = *reinterpret_cast<Moment*>(start);
  const Moment second = *reinterpret_cast<Moment*>(stop);
  if (!first || !second) return hipErrorNotReady;
  *milliseconds = static_cast<float>(*second - *first) * 1e-4F;
  return hipSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
