#include "tests/amd/code_objects.hpp"

#include "harness/build/toolchain.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test::amd {

Bytes compile_file(const std::string& target, std::vector<std::string> options) {
  options.insert(options.end(), {"amd.hip", "-o", "built"});
  const auto built =
      harness::Toolchain(target).build({.files = {{"amd.hip", shipped("test-kernels/amd.hip")}},
                                        .arguments = std::move(options),
                                        .outputs = {"built"},
                                        .deadline = std::chrono::minutes(2)});
  if (const auto* error = std::get_if<harness::CompileError>(&built)) {
    throw std::runtime_error(error->log);
  }
  return read_file(std::get<Path>(built) / "built");
}

CodeObject compile_kernels(const std::string& target, std::vector<std::string> options) {
  options.insert(options.end(), {"--offload-device-only", "--no-gpu-bundle-output"});
  return CodeObject(compile_file(target, std::move(options)));
}

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const Target& target : targets) names.emplace_back(target.name);
  return names;
}

}  // namespace tuner::test::amd
