// Finds the vendors' tools and libraries on this machine.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner::harness {

constexpr int oldest_cuda_major = 13;

/// Looks in tuner's own packages, $CUDA_HOME, the PATH and /usr/local/cuda, in that order.
std::optional<Path> find_cuda_tool(const std::string& name);

/// Throws Unavailable, with the command that installs it.
Path require_cuda_tool(const std::string& name);

std::string how_to_install_nvidia_packages();

/// "13.0.88"; empty if it does not say.
std::string tool_version(const Path& tool);

struct Compiler {
  Path program;
  std::string version;  ///< "13.0.88".
};

/// Throws Unavailable if nvcc is missing or too old.
Compiler require_compiler();

/// $ROCM_PATH, or else /opt/rocm. It need not exist: Debian's packages are in the usual places.
Path rocm_folder();
/// clang++-22, or else ROCm's own.
std::optional<Path> find_hip_compiler();
/// Its version begins with "clang". Throws Unavailable if it is missing.
Compiler require_hip_compiler();
/// "nvcc 13.0.88", from a compiler's version.
std::string name_compiler(const std::string& version);

/// Folders with CUDA's run-time libraries, which the loader often does not search.
std::vector<Path> cuda_library_folders();

/// Throws Unavailable if it is missing.
Path require_cupti();

struct Cudnn {
  Path library_folder;
  Path header_folder;
  std::array<int, 3> version{};

  std::string version_text() const;
};

/// The toolkit's, the system's, and those of Python packages such as PyTorch.
std::vector<Path> cudnn_search_folders();

/// Of those that come with their headers.
std::optional<Cudnn> newest_cudnn(const std::vector<Path>& library_folders);

}  // namespace tuner::harness
