#include "tests/support/sandbox.hpp"

#include <cstdlib>
#include <iostream>

#include "harness/gpus/local_gpus.hpp"
#include "platform/installation.hpp"
#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

namespace installation = installation;

}  // namespace

Path Sandbox::write(const Path& name, const std::string& contents) const {
  create_directories((*this / name).parent_path());
  write_file(*this / name, contents);
  return *this / name;
}

Completion Sandbox::tuner(const std::vector<std::string>& arguments,
                          std::map<std::string, std::string> environment) const {
  environment.try_emplace("TUNER_CACHE", installation::cache());
  environment.try_emplace("TUNER_NVIDIA", installation::nvidia_packages());
  for (const char* name : {"CUDA_HOME", "TUNER_CONFINEMENT"}) {
    environment.try_emplace(name, environment_variable(name));
  }
  return run({.program = installation::internal("../bin/tuner"),
              .arguments = arguments,
              .folder = folder_.path(),
              .environment = environment,
              .deadline = std::chrono::minutes(15),
              .output_limit_bytes = std::size_t{64} << 20});
}

Json Sandbox::tuner_json(std::vector<std::string> arguments, int status) const {
  arguments.insert(arguments.begin() + 1, "--json");
  const Completion result = tuner(arguments);
  INFO(result.err << result.out.substr(0, 3000));
  REQUIRE(result.describe() == "exited with status " + std::to_string(status));
  return Json::parse(result.out);
}

std::string shipped(const Path& name) { return read_file(installation::shared(name)); }

std::string replaced(std::string text, const std::string& old_text, const std::string& new_text) {
  const std::size_t at = text.find(old_text);
  INFO(old_text);
  REQUIRE(at != std::string::npos);
  return text.replace(at, old_text.size(), new_text);
}

void skip(const std::string& need) {
  std::cerr << "skipped: this test needs " << need << '\n';
  std::_Exit(77);
}

void skip_without_hopper() {
  const auto gpu = harness::find_local_gpu();
  if (!gpu || gpu->sm_version != 90) skip("a Hopper GPU");
}

void skip_with_a_driver() {
  if (harness::find_local_gpu()) skip("a machine with no NVIDIA driver");
}

void skip_without(const std::string& program) {
  if (!find_on_path(program)) skip(program);
}

}  // namespace tuner::test
