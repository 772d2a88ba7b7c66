#include "harness/build/toolchain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/build/cache_pruning.hpp"
#include "harness/machine/confinement.hpp"
#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "platform/installation.hpp"
#include "platform/process/process.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

constexpr std::size_t longest_log_bytes = 4000;
constexpr std::uint64_t memory_limit_bytes = std::uint64_t{8} << 30;

std::vector<Path> sorted_files(const Path& folder) {
  std::vector<Path> files(std::filesystem::directory_iterator(folder), {});
  std::ranges::sort(files);
  return files;
}

std::string hash_sdk() {
  std::vector<std::string> headers;
  for (const Path& header : sorted_files(installation::shared("sdk/tuner/v1"))) {
    headers.push_back(read_file(header));
  }
  return hash_of_parts(headers);
}

std::vector<std::string> fixed_arguments(const std::string& architecture) {
  if (vendor_of(architecture) == Vendor::nvidia) {
    return {"-std=c++20", "-Isdk", "--no-device-link",
            fmt::format("-gencode=arch=compute_{},code={}", architecture.substr(3), architecture)};
  }
  // Link nothing from ROCm: its device library works only with its own compiler, and the worker
  // loads the runtime.
  return {"-std=c++20",
          "-O3",
          "-Isdk",
          "--offload-arch=" + architecture,
          "-mcode-object-version=5",
          "-nogpulib",
          "-nogpuinc",
          "-no-hip-rt",
          "-D__HIP_PLATFORM_AMD__",
          "-idirafter",
          rocm_folder() / "include",
          "-xhip"};
}

}  // namespace

Toolchain::Toolchain(const std::string& architecture)
    : vendor_(vendor_of(architecture)),
      compiler_(vendor_ == Vendor::amd ? require_hip_compiler() : require_compiler()),
      fixed_arguments_(fixed_arguments(architecture)),
      sdk_hash_(hash_sdk()) {
  if (!find_on_path("g++") && environment_variable("NVCC_CCBIN").empty()) {
    throw Unavailable(
        "compiling kernels needs g++, which is missing; run: sudo apt-get install g++");
  }
  prune_cache(installation::cache());
}

std::variant<Path, CompileError> Toolchain::build(const Recipe& recipe) const {
  std::vector<std::string> arguments = fixed_arguments_;
  if (vendor_ == Vendor::nvidia) arguments.emplace_back(recipe.optimises_host_code ? "-O3" : "-O0");
  arguments.insert(arguments.end(), recipe.arguments.begin(), recipe.arguments.end());
  std::vector<std::string> key = arguments;
  key.insert(key.end(), {compiler_.version, sdk_hash_, recipe.versions_found_there});
  for (const SourceFile& file : recipe.files) key.insert(key.end(), {file.name, file.text});
  Path entry = installation::cache() / "builds" / hash_of_parts(key);
  note_use(entry);
  const auto is_kept = [&](const std::string& output) { return exists(entry / output); };
  if (std::ranges::all_of(recipe.outputs, is_kept)) return entry;

  // Short relative names keep this machine's paths out of error messages and out of the binary.
  const TemporaryFolder work(installation::cache() / "work");
  for (const SourceFile& file : recipe.files) write_file(work.path() / file.name, file.text);
  const Path sdk = canonical(installation::shared("sdk"));
  create_directory_symlink(sdk, work.path() / "sdk");
  arguments.insert(arguments.end(), recipe.search_arguments.begin(), recipe.search_arguments.end());
  for (const Path& folder : cuda_library_folders()) arguments.push_back("-L" + folder.string());
  const Command command{.program = compiler_.program,
                        .arguments = arguments,
                        .folder = work.path(),
                        .deadline = recipe.deadline,
                        .memory_limit_bytes = memory_limit_bytes};
  View view{toolchain_folders()};
  view.readable.push_back(sdk);
  const Completion result = recipe.confined ? run_confined(command, view) : run(command);
  if (!result.succeeded()) {
    const std::string log = clip(trim(result.err + result.out), longest_log_bytes);
    if (result.ending == Completion::Ending::exited && !log.empty()) return CompileError{log};
    return CompileError{fmt::format("the compiler {}\n{}", result.describe(), log)};
  }

  write_file(work.path() / log_output, clip(result.err + result.out, longest_log_bytes));
  // Each output enters the cache atomically, and is never replaced: line tables name the build
  // folder, so two builds of one source differ.
  create_directories(entry);
  const std::vector<Path> files = sorted_files(work.path());
  for (const std::string& output : recipe.outputs) {
    const auto made = std::ranges::find_if(
        files, [&](const Path& file) { return file.string().ends_with(output); });
    if (made == files.end()) return CompileError{fmt::format("the compiler made no {}", output)};
    std::error_code not_linked;
    create_hard_link(*made, entry / output, not_linked);
    if (!is_kept(output)) rename(*made, entry / output);
  }
  return entry;
}

}  // namespace tuner::harness
