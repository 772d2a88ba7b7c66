#include "tracer/runtime/cuda/binaries.hpp"

#include <utility>
#include <vector>

#include "tracer/nvidia/binary/cubin.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {
namespace {

// These are thread-local because CUPTI's callbacks carry no per-thread state.
thread_local std::uint32_t last_loaded = 0;
thread_local std::uint32_t loads = 0;

bool could_be(const Bytes& bytes, const LoadedKernel& loaded) {
  if (bytes.find(loaded.name) == Bytes::npos) return false;
  unsigned kernels = 0;
  TUNER_CUDA(cuModuleGetFunctionCount, &kernels, module_of(loaded.function));
  const nvidia::Cubin cubin(bytes);
  return cubin.find_kernel(loaded.name) != nullptr && cubin.kernels().size() == kernels;
}

}  // namespace

CUmodule module_of(CUfunction function) {
  CUmodule module = nullptr;
  TUNER_CUDA(cuFuncGetModule, &module, function);
  return module;
}

void Binaries::note_loaded(std::uint32_t id, Bytes cubin) {
  const std::scoped_lock lock(mutex_);
  by_id_[id] = {std::make_shared<Bytes>(std::move(cubin)), nullptr};
  last_loaded = id;
  ++loads;
}

void Binaries::note_unloaded(std::uint32_t id) {
  const std::scoped_lock lock(mutex_);
  by_id_.erase(id);
}

bool Binaries::has_just_loaded() { return loads > 0; }

void Binaries::claim_for(CUmodule module) {
  const std::scoped_lock lock(mutex_);
  const auto entry = by_id_.find(last_loaded);
  if (std::exchange(loads, 0) == 1 && entry != by_id_.end()) entry->second.module = module;
}

CUfunction Binaries::function_of(CUfunction handle) {
  auto* kernel = reinterpret_cast<CUkernel>(handle);
  CUlibrary library = nullptr;
  if (TUNER_CUDA_STATUS(cuKernelGetLibrary, &library, kernel) == CUDA_SUCCESS) {
    TUNER_CUDA(cuKernelGetFunction, &handle, kernel);
  }
  return handle;
}

LoadedKernel Binaries::identify(CUfunction handle) {
  claim_for(nullptr);
  LoadedKernel loaded{{}, function_of(handle), nullptr};
  CUmodule module = module_of(loaded.function);
  claim_for(module);
  const char* name = nullptr;
  TUNER_CUDA(cuFuncGetName, &name, loaded.function);
  loaded.name = name;

  // No driver call is made under the lock, since the driver's callbacks take it.
  std::vector<std::shared_ptr<const Bytes>> unclaimed;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, entry] : by_id_) {
      if (entry.module == module) loaded.cubin = entry.cubin;
      if (entry.module == nullptr) unclaimed.push_back(entry.cubin);
    }
  }
  if (loaded.cubin) return loaded;
  for (const auto& cubin : unclaimed) {
    if (!could_be(*cubin, loaded)) continue;
    if (loaded.cubin && *loaded.cubin != *cubin) return {loaded.name, loaded.function, nullptr};
    loaded.cubin = cubin;
  }
  return loaded;
}

}  // namespace tuner::tracer
