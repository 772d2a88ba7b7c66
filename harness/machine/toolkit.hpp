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

/// Throws Unavailable if the tool is missing. The message gives the command that installs it.
Path require_cuda_tool(const std::string& name);

std::string how_to_install_nvidia_packages();

/// Returns a version such as "13.0.88", or "" if the tool prints none.
std::string tool_version(const Path& tool);

struct Compiler {
  Path program;
  std::string version;  ///< For example "13.0.88".
};

/// Throws Unavailable if nvcc is missing or too old.
Compiler require_compiler();

/// Returns $ROCM_PATH or /opt/rocm. It need not exist: Debian installs ROCm in system folders.
Path rocm_folder();
/// Returns clang++-22 from the PATH, or else ROCm's clang++.
std::optional<Path> find_hip_compiler();
/// The returned version begins with "clang". Throws Unavailable if there is no HIP compiler.
Compiler require_hip_compiler();
/// Turns a compiler's version into a label such as "nvcc 13.0.88".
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

/// Returns library folders of the toolkit, the system and Python packages such as PyTorch.
std::vector<Path> cudnn_search_folders();

/// Considers only installations that include their headers.
std::optional<Cudnn> newest_cudnn(const std::vector<Path>& library_folders);

}  // namespace tuner::harness
