// Ties a launched kernel to the cubin that the driver loaded for it.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "platform/files.hpp"

namespace tuner::tracer {

struct LoadedKernel {
  std::string name;
  CUfunction function = nullptr;  ///< In the current context; never a CUkernel.
  /// Null if the kernel's cubin cannot be identified with certainty.
  std::shared_ptr<const Bytes> cubin;
};

/// CUPTI reports each cubin as it is loaded, also from a fatbin or PTX, but under an ID of its own.
/// The driver call that caused the load tells which module the cubin belongs to. Kernel names are
/// not enough, since different cuDNN kernels share a name.
class Binaries {
 public:
  void note_loaded(std::uint32_t id, Bytes cubin);
  void note_unloaded(std::uint32_t id);

  /// Whether this thread has loaded a cubin since its last call of `claim_for`.
  static bool has_just_loaded();

  /// Assigns the cubin that this thread just loaded to `module`. If `module` is null, `identify`
  /// falls back to finding the cubin by kernel name.
  void claim_for(CUmodule module);

  /// `handle` is a CUfunction or a CUkernel. Forces a lazily loaded module to load.
  LoadedKernel identify(CUfunction handle);

  /// Resolves a CUkernel to its CUfunction, and returns a CUfunction unchanged.
  static CUfunction function_of(CUfunction handle);

 private:
  struct Entry {
    std::shared_ptr<const Bytes> cubin;
    CUmodule module = nullptr;
  };

  std::mutex mutex_;
  std::map<std::uint32_t, Entry> by_id_;
};

CUmodule module_of(CUfunction function);

}  // namespace tuner::tracer
