#include "tracer/runtime/cuda/driver.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "platform/text.hpp"

namespace tuner::tracer {
namespace {

std::string describe(CUresult status, const char* call) {
  const char* name = "an unknown error";
  const char* meaning = nullptr;
  if (TUNER_CUDA_STATUS(cuGetErrorString, status, &meaning) == CUDA_SUCCESS) {
    TUNER_CUDA_STATUS(cuGetErrorName, status, &name);
  }
  return fmt::format("{} ({}, from {})", meaning != nullptr ? meaning : "the driver failed", name,
                     call);
}

CUdevice current_device() {
  CUdevice device = 0;
  TUNER_CUDA(cuCtxGetDevice, &device);
  return device;
}

}  // namespace

CudaError::CudaError(CUresult code, const char* call)
    : std::runtime_error(describe(code, call)), status(code) {}

const SharedLibrary& driver() {
  static const SharedLibrary library("libcuda.so.1");
  return library;
}

DeviceMemory::DeviceMemory(std::size_t bytes) : bytes_(bytes) {
  TUNER_CUDA(cuMemAlloc, &address_, std::max<std::size_t>(bytes, 1));
}

DeviceMemory::DeviceMemory(DeviceMemory&& other) noexcept
    : address_(std::exchange(other.address_, 0)), bytes_(other.bytes_) {}

// NOLINTNEXTLINE(bugprone-exception-escape): the driver that allocated is loaded.
DeviceMemory::~DeviceMemory() {
  if (address_ != 0) TUNER_CUDA_STATUS(cuMemFree, address_);
}

ContextScope::ContextScope(CUcontext context) { TUNER_CUDA(cuCtxPushCurrent, context); }

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the driver.
ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  TUNER_CUDA_STATUS(cuCtxPopCurrent, &popped);
}

CUcontext current_context() {
  CUcontext context = nullptr;
  TUNER_CUDA(cuCtxGetCurrent, &context);
  return context;
}

std::uint32_t device_attribute(CUdevice_attribute which) {
  int value = 0;
  TUNER_CUDA(cuDeviceGetAttribute, &value, which, current_device());
  return static_cast<std::uint32_t>(value);
}

std::string device_card() { return device_card(current_device()); }

std::string device_card(CUdevice device) {
  constexpr std::size_t digits = 12;
  CUuuid uuid{};
  TUNER_CUDA(cuDeviceGetUuid, &uuid, device);
  return sha256({&uuid.bytes[0], sizeof(uuid.bytes)}).substr(0, digits);
}

std::string device_name() {
  std::array<char, 256> name{};
  TUNER_CUDA(cuDeviceGetName, name.data(), name.size(), current_device());
  return name.data();
}

std::uint32_t device_sm_version() {
  return 10 * device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

void require_free_memory(std::uint64_t bytes, const char* purpose) {
  std::size_t free = 0;
  std::size_t total = 0;
  TUNER_CUDA(cuMemGetInfo, &free, &total);
  if (bytes <= free) return;
  throw Unavailable(fmt::format("the GPU has {} free, and needs {} for {}", describe_bytes(free),
                                describe_bytes(bytes), purpose));
}

Stream::Stream() { TUNER_CUDA(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING); }

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the driver.
Stream::~Stream() { TUNER_CUDA_STATUS(cuStreamDestroy, stream_); }

void Stream::synchronize() const { TUNER_CUDA(cuStreamSynchronize, stream_); }

void Stream::read(CUdeviceptr from, std::span<char> to) const {
  if (to.empty()) return;
  TUNER_CUDA(cuMemcpyAsync, reinterpret_cast<CUdeviceptr>(to.data()), from, to.size(), stream_);
  synchronize();
}

void Stream::write(CUdeviceptr to, std::string_view from) const {
  if (from.empty()) return;
  TUNER_CUDA(cuMemcpyHtoDAsync, to, from.data(), from.size(), stream_);
  synchronize();
}

Event::Event() { TUNER_CUDA(cuEventCreate, &event_, CU_EVENT_DEFAULT); }

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the driver.
Event::~Event() { TUNER_CUDA_STATUS(cuEventDestroy, event_); }

void Event::record(CUstream stream) const { TUNER_CUDA(cuEventRecord, event_, stream); }

CUresult Event::status() const { return TUNER_CUDA_STATUS(cuEventQuery, event_); }

double Event::microseconds_since(const Event& start) const {
  float milliseconds = 0;
  TUNER_CUDA(cuEventElapsedTime, &milliseconds, start.event_, event_);
  return 1000.0 * milliseconds;
}

void allow_shared_bytes(CUfunction function, std::uint32_t bytes) {
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  int allowed = 0;
  TUNER_CUDA(cuFuncGetAttribute, &allowed, limit, function);
  if (std::cmp_less_equal(bytes, allowed)) return;
  require_success(TUNER_CUDA_STATUS(cuFuncSetAttribute, function, limit, static_cast<int>(bytes)),
                  fmt::format("asking for {} bytes of shared memory", bytes).c_str());
}

Module::Module(const Bytes& image) { TUNER_CUDA(cuModuleLoadData, &module_, image.data()); }

CUfunction Module::function(const std::string& name) const {
  CUfunction found = nullptr;
  TUNER_CUDA(cuModuleGetFunction, &found, module_, name.c_str());
  return found;
}

}  // namespace tuner::tracer
