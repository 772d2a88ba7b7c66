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
  /// Null if no binary can be tied to it for certain.
  std::shared_ptr<const Bytes> cubin;
};

/// CUPTI hands over each cubin as it is loaded, from a fatbin or from PTX too, but names it by a
/// number of its own. The driver call during which that happens tells which module it is. A
/// kernel's name would not do: different kernels of cuDNN's share one.
class Binaries {
 public:
  void note_loaded(std::uint32_t id, Bytes cubin);
  void note_unloaded(std::uint32_t id);

  /// Whether this thread has loaded a cubin that is not yet claimed or disowned.
  static bool has_just_loaded();

  /// With null, it is left to be found by the names of its kernels.
  void claim_for(CUmodule module);

  /// `handle` is a CUfunction or a CUkernel. Loads its module, if that was put off.
  LoadedKernel identify(CUfunction handle);

  /// The same two kinds of handle.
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
