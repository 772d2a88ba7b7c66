// `tuner init` and `tuner export`, and the shipped tasks, as far as they go without a GPU.
#include "harness/machine/installation.hpp"
#include "harness/machine/toolkit.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

struct UsersFile {
  UsersFile() { sandbox.write("mine.cu", shipped("test-programs/users_kernels.cu")); }

  std::string error(const std::vector<std::string>& arguments) const {
    return sandbox.tuner_json(arguments, 2)["error"];
  }

  Sandbox sandbox;
};

TEST_CASE_METHOD(UsersFile, "init makes a task that builds, and overwrites nothing") {
  CHECK(sandbox.tuner_json({"init", "mine.cu", "--kernel", "scale"})["folder"] == "scale_task");
  const Json task = sandbox.tuner_json({"check", "scale_task/task.yaml", "--build"});
  CHECK(task["shapes"] == Json::parse(R"([{"n": 16777216}])"));
  CHECK(task["knobs"].contains("THREADS_IN_BLOCK"));
  CHECK_THAT(read_file(sandbox / "scale_task/seed.cu"), has("scale<<<1, 256>>>") && !has("main"));

  sandbox.write("scale_task/seed.cu", "my work");
  CHECK_THAT(error({"init", "mine.cu", "--kernel", "scale"}), has("scale_task"));
  CHECK(read_file(sandbox / "scale_task/seed.cu") == "my work");
}

TEST_CASE_METHOD(UsersFile, "init takes a kernel in a namespace, and a library to beat", "[long]") {
  sandbox.tuner_json({"init", "mine.cu", "--kernel", "row_sums_of_squares", "-o", "sums"});
  CHECK(sandbox.tuner_json({"check", "sums/task.yaml", "--build"})["dtype"] == "fp32");
  sandbox.tuner_json({"init", "mine.cu", "--kernel", "product", "--reference", "cublas"});
  sandbox.tuner_json({"check", "product_task/task.yaml", "--build"});
  CHECK_THAT(read_file(sandbox / "product_task/task.cu"), has("cublasGemmEx"));
}

TEST_CASE_METHOD(UsersFile, "init says why it cannot take a file") {
  CHECK_THAT(error({"init", "mine.cu"}), has("--kernel: scale, row_sums_of_squares, product"));
  CHECK_THAT(error({"init", "mine.cu", "--kernel", "scael"}), has("did you mean scale?"));
  CHECK_THAT(error({"init", "mine.cu", "--kernel", "scale", "--reference", "cublas"}),
             has("for a matrix product"));
  for (const auto& [source, message] : std::vector<std::pair<std::string, std::string>>{
           {"// __global__ void k(float* z) {}", "no __global__ function"},
           {"__global__ void k(float* z) {", "never closed"},
           {"__global__ void k(Options o) {}", "the parameter `Options o`"},
           {"template <int n> __global__ void k(float* z) { z[0] = n; }", "is a template"},
           {"__global__ void k(const float* x) {}", "nothing to check"}}) {
    sandbox.write("odd.cu", source);
    CHECK_THAT(error({"init", "odd.cu"}), has(message));
  }
}

TEST_CASE("an export has its figures, and builds with nvcc alone") {
  const Sandbox sandbox;
  const Path campaign = harness::installation::shared("results/flash_attention");
  sandbox.tuner_json({"export", campaign, "--out", "kernel"});
  const std::string readme = read_file(sandbox / "kernel/README.md");
  CHECK_THAT(readme, has("Recorded on") && has("geometric mean") && has("checked and timed"));

  const std::size_t command = readme.find("\nnvcc ") + 1;
  const Path nvcc = harness::find_cuda_tool("nvcc").value_or("");
  const Completion build =
      run({.program = "/bin/sh",
           .arguments = {"-c", readme.substr(command, readme.find('\n', command) - command)},
           .folder = sandbox / "kernel",
           .environment = {{"PATH", nvcc.parent_path().string() + ":/usr/bin:/bin"}},
           .deadline = std::chrono::minutes(10)});
  INFO(build.err);
  CHECK(build.succeeded());
  CHECK(exists(sandbox / "kernel/test"));
}

TEST_CASE("rmsnorm builds for the oldest GPU and the newest", "[long]") {
  const Sandbox sandbox;
  const std::string architecture = GENERATE("sm_75", "sm_120");
  sandbox.write("task.yaml", shipped("configs/rmsnorm.yaml") + "architecture: " + architecture);
  CHECK(sandbox.tuner_json({"check", "task.yaml", "--build"})["architecture"] == architecture);
}

}  // namespace
}  // namespace tuner::test
