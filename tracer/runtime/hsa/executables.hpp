// Ties the kernel object in a dispatch packet to the code object that it was loaded from.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "tracer/amd/binary/code_object.hpp"
#include "tracer/runtime/hsa/api.hpp"

namespace tuner::tracer::hsa {

struct LoadedKernel {
  std::string name;
  std::shared_ptr<const Bytes> binary;
  std::uint64_t binary_hash = 0;
  std::uint32_t lanes = 0;
  std::uint64_t home = 0;  ///< The load address of the kernel's code object.
  hsa_executable_t executable{};
};

/// All methods are thread-safe.
class Executables {
 public:
  explicit Executables(const Api& api) : api_(api) {}

  void note_reader(hsa_code_object_reader_t reader, Bytes binary);
  void forget_reader(hsa_code_object_reader_t reader);
  void note_load(hsa_executable_t executable, hsa_agent_t agent, hsa_code_object_reader_t reader);
  /// Kernels have addresses only after the freeze. Throws if a code object cannot be read.
  void note_frozen(hsa_executable_t executable);
  void forget(hsa_executable_t executable);
  std::optional<LoadedKernel> find(std::uint64_t kernel_object) const;

  /// Loads a probed code object, which is never unloaded, and returns the kernel object.
  std::uint64_t load_probed(Bytes binary, const std::string& kernel, hsa_agent_t agent);

 private:
  struct Load {
    hsa_agent_t agent;
    std::shared_ptr<const Bytes> binary;
  };

  std::uint64_t kernel_object(hsa_executable_t executable, hsa_agent_t agent,
                              const std::string& kernel) const;

  const Api& api_;
  mutable std::mutex mutex_;
  // These maps are keyed by HSA handle.
  std::map<std::uint64_t, std::shared_ptr<const Bytes>> readers_;
  std::multimap<std::uint64_t, Load> loads_;
  std::map<std::uint64_t, LoadedKernel> kernels_;
};

}  // namespace tuner::tracer::hsa
