#include "tracer/runtime/driver.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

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

}  // namespace

CudaError::CudaError(CUresult status, const char* call)
    : std::runtime_error(describe(status, call)) {}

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

void* DeviceMemory::pointer() const { return std::bit_cast<void*>(address_); }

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
