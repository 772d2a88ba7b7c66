#include "harness/machine/toolkit.hpp"

#include <fmt/format.h>

#include <charconv>

#include "platform/errors.hpp"
#include "platform/installation.hpp"
#include "platform/process/process.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

Path own_toolkit() { return installation::nvidia_packages() / "nvidia/cu13"; }

/// Returns 0 if the label is not in the text.
int number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return 0;
  const std::string_view rest = trim(text.substr(at + label.size()));
  int number = 0;
  std::from_chars(rest.data(), rest.data() + rest.size(), number);
  return number;
}

std::vector<Path> python_package_folders() {
  std::vector<Path> folders{installation::nvidia_packages()};
  const auto python = find_on_path("python3");
  if (!python) return folders;
  const Completion listing =
      run({.program = *python,
           .arguments = {"-c", "import sys; print(*filter(None, sys.path), sep='\\n')"},
           .environment = {{"PYTHONPATH", environment_variable("PYTHONPATH")}},
           .deadline = std::chrono::seconds(10)});
  for (const std::string_view line : split_lines(listing.out)) folders.emplace_back(line);
  return folders;
}

std::optional<Cudnn> cudnn_in(const Path& folder) {
  if (!is_there(folder / "libcudnn.so.9")) return std::nullopt;
  // Debian's layout has lib/TRIPLET beside include/TRIPLET, or beside include itself.
  const Path above = folder.parent_path();
  for (const Path& headers :
       {above / "include", above.parent_path() / "include" / folder.filename(),
        above.parent_path() / "include"}) {
    if (!is_there(headers / "cudnn_version.h")) continue;
    const std::string text = read_file(headers / "cudnn_version.h");
    return Cudnn{
        folder,
        headers,
        {number_after(text, "#define CUDNN_MAJOR"), number_after(text, "#define CUDNN_MINOR"),
         number_after(text, "#define CUDNN_PATCHLEVEL")}};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Path> find_cuda_tool(const std::string& name) {
  std::vector<Path> folders{own_toolkit() / "bin"};
  for (const Path& home : search_path("CUDA_HOME")) folders.push_back(home / "bin");
  for (const Path& folder : search_path("PATH")) folders.push_back(folder);
  folders.emplace_back("/usr/local/cuda/bin");
  for (const Path& folder : folders) {
    if (is_there(folder / name)) return canonical(folder / name);
  }
  return std::nullopt;
}

std::string how_to_install_nvidia_packages() {
  return fmt::format("run {}, which needs no root",
                     installation::internal("install-nvidia").string());
}

Path require_cuda_tool(const std::string& name) {
  if (auto tool = find_cuda_tool(name)) return *std::move(tool);
  throw Unavailable(fmt::format("{} is missing; {}", name, how_to_install_nvidia_packages()));
}

std::string tool_version(const Path& tool) {
  const std::string banner = run({.program = tool, .arguments = {"--version"}}).out;
  const std::size_t label = banner.find(", V");
  if (label == std::string::npos) return "";
  return banner.substr(label + 3, banner.find('\n', label) - label - 3);
}

Compiler require_compiler() {
  const Path nvcc = require_cuda_tool("nvcc");
  const std::string version = tool_version(nvcc);
  if (number_after(version, "") < oldest_cuda_major) {
    throw Unavailable(fmt::format("{} is older than CUDA {}; {}", nvcc.string(), oldest_cuda_major,
                                  how_to_install_nvidia_packages()));
  }
  return {nvcc, version};
}

Path rocm_folder() {
  const std::string chosen = environment_variable("ROCM_PATH");
  return chosen.empty() ? "/opt/rocm" : chosen;
}

std::optional<Path> find_hip_compiler() {
  if (auto own = find_on_path("clang++-22")) return own;
  const Path rocms = rocm_folder() / "llvm/bin/clang++";
  return is_there(rocms) ? std::optional(rocms) : std::nullopt;
}

Compiler require_hip_compiler() {
  const auto clang = find_hip_compiler();
  if (!clang) {
    throw Unavailable(
        "HIP needs ROCm's compiler, or: sudo apt-get install clang-22 clang-tools-22 lld-22 "
        "libamdhip64-dev");
  }
  return {*clang, fmt::format("clang {}",
                              trim(run({.program = *clang, .arguments = {"-dumpversion"}}).out))};
}

std::string name_compiler(const std::string& version) {
  return version.starts_with("clang") ? version : "nvcc " + version;
}

Path require_cupti() {
  std::vector<Path> folders = search_path("LD_LIBRARY_PATH");
  for (const Path& folder : cuda_library_folders()) folders.push_back(folder);
  for (const Path& folder : folders) {
    const Path library = folder / fmt::format("libcupti.so.{}", oldest_cuda_major);
    if (is_there(library)) return absolute(library);
  }
  throw Unavailable("CUPTI is missing; " + how_to_install_nvidia_packages());
}

std::vector<Path> cuda_library_folders() {
  std::vector<Path> roots{own_toolkit()};
  if (const auto nvcc = find_cuda_tool("nvcc")) {
    roots.insert(roots.begin(), nvcc->parent_path().parent_path());
  }
  std::vector<Path> folders;
  for (const Path& root : roots) {
    for (const char* under : {"lib64", "lib", "extras/CUPTI/lib64"}) {
      if (is_there(root / under)) folders.push_back(root / under);
    }
  }
  return folders;
}

std::string Cudnn::version_text() const { return fmt::format("{}", fmt::join(version, ".")); }

std::vector<Path> cudnn_search_folders() {
  std::vector<Path> folders = cuda_library_folders();
  for (const Path& folder : search_path("LD_LIBRARY_PATH")) {
    folders.push_back(absolute(folder / "").parent_path());
  }
  for (const Path& packages : python_package_folders()) {
    folders.push_back(packages / "nvidia/cudnn/lib");
  }
  for (const Path& conda : search_path("CONDA_PREFIX")) folders.push_back(conda / "lib");
  folders.emplace_back("/usr/lib/x86_64-linux-gnu");
  return folders;
}

std::optional<Cudnn> newest_cudnn(const std::vector<Path>& library_folders) {
  std::optional<Cudnn> newest;
  for (const Path& folder : library_folders) {
    const auto found = cudnn_in(folder);
    if (found && (!newest || found->version > newest->version)) newest = found;
  }
  return newest;
}

}  // namespace tuner::harness
