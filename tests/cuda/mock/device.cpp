// One device and one context, where all work is done as soon as it is queued.
#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

#include "tests/cuda/mock/mock.hpp"

using tuner::test::mock::answer;

// NOLINTBEGIN(readability-named-parameter, readability-inconsistent-declaration-parameter-name)
CUresult cuInit(unsigned) {
  const char* injected = std::getenv("CUDA_INJECTION64_PATH");
  if (injected == nullptr) return CUDA_SUCCESS;
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the driver loads what it names, too.
  void* library = dlopen(injected, RTLD_NOW);
  if (library == nullptr) return CUDA_ERROR_FILE_NOT_FOUND;
  reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  name[std::string_view("a mock GPU").copy(name, static_cast<std::size_t>(size - 1))] = 0;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  // Memory without a clock sets no floor under a time.
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ||
      which == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) {
    return answer(value, 0);
  }
  if (which == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE) return answer(value, 1 << 19);
  return answer(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 100);
}

CUresult cuGetErrorString(CUresult, const char** text) { return answer(text, "the mock refuses"); }
CUresult cuGetErrorName(CUresult, const char** name) { return answer(name, "an error"); }
CUresult cuDriverGetVersion(int* version) { return answer(version, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuDeviceGetUuid(CUuuid* id, CUdevice device) {
  return answer(&id->bytes[0], '0' + device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }
CUresult cuCtxGetCurrent(CUcontext*) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext*) { return CUDA_SUCCESS; }
CUresult cuCtxRecordEvent(CUcontext, CUevent) { return CUDA_SUCCESS; }

CUresult cuCtxSetLimit(CUlimit, std::size_t) { return CUDA_SUCCESS; }
CUresult cuCtxGetLimit(std::size_t* value, CUlimit) {
  *value = 0;
  return CUDA_SUCCESS;
}
CUresult cuCtxResetPersistingL2Cache() { return CUDA_SUCCESS; }

CUresult cuStreamCreate(CUstream*, unsigned) { return CUDA_SUCCESS; }
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamGetCtx(CUstream, CUcontext*) { return CUDA_SUCCESS; }
CUresult cuStreamGetAttribute(CUstream, CUstreamAttrID, CUstreamAttrValue*) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }

// NOLINTEND(readability-named-parameter, readability-inconsistent-declaration-parameter-name)
