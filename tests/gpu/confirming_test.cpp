// The checks that a winner must pass, on real hardware.
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

constexpr const char* seed_store = "if (at < count) z[at] = sums[item];";
constexpr const char* race = "__shared__ volatile int raced; raced = threadIdx.x; (void)raced;";

TEST_CASE("the fastest attention kernel is refused for its speed on rising scores", "[gpu]") {
  skip_without_hopper();
  const Sandbox sandbox;
  sandbox.write("kernel.cu", shipped("results/best/flash_attention.cu"));
  const Json result = sandbox.tuner_json(
      {"judge", "flash_attention", "kernel.cu", "--against", "seed", "--tracer", "none"}, 1);
  CHECK(result["verdict"] == "regression");
  CHECK_THAT(result["reason"].get<std::string>(), has("on rising inputs"));
}

TEST_CASE("racecheck runs on a task that has only timed shapes", "[gpu]") {
  skip_without_hopper();
  const Sandbox sandbox;
  sandbox.write("task.yaml", R"(name: mine
dtype: fp32
seed: saxpy/seed.cu
plugin: {sources: [saxpy/task.cu]}
shapes: [{count: 65536}]
tolerance: 1.0e-6
knobs: {THREADS: {values: [256]}, ITEMS: {values: [1]}}
)");
  const std::string seed = shipped("kernels/saxpy/seed.cu");
  const auto judge = [&](const std::string& source, int status) {
    sandbox.write("kernel.cu", source);
    return sandbox.tuner_json({"judge", "task.yaml", "kernel.cu", "--sanitize", "--tracer", "none"},
                              status);
  };
  CHECK(judge(seed, 0)["sanitizer"] == "memcheck clean; racecheck clean");
  CHECK(judge(replaced(seed, seed_store, race + std::string(seed_store)), 1)["verdict"] ==
        "unsafe");
}

TEST_CASE("a command task's kernels go through the sanitizer", "[gpu]") {
  skip_without_hopper();
  skip_without("nvcc");
  const Sandbox sandbox;
  for (const std::string file : {"task.yaml", "serve.cu", "work.cuh"}) {
    sandbox.write("project/" + file, shipped("test-programs/project/" + file));
  }
  const std::string honest = shipped("test-programs/project/work.cuh");
  const auto judge = [&](const std::string& source, int status) {
    sandbox.write("edited.cuh", source);
    return sandbox.tuner_json(
        {"judge", "project/task.yaml", "edited.cuh", "--sanitize", "--tracer", "none"}, status);
  };
  CHECK(judge(honest, 0)["sanitizer"] == "memcheck clean; racecheck clean");
  const Json racy = judge(replaced(honest, "if (at", race + std::string("if (at")), 1);
  CHECK_THAT(racy["reason"].get<std::string>(), has("racecheck"));
}

TEST_CASE("another process on the GPU is noticed, and nothing beside it is called better",
          "[gpu]") {
  skip_without_hopper();
  skip_without("nvcc");
  const Sandbox sandbox;
  sandbox.write("kernel.cu", shipped("kernels/saxpy/seed.cu"));
  const auto judge = [&] {
    return sandbox.tuner_json({"judge", "saxpy", "kernel.cu", "--knob", "ITEMS=4", "--against",
                               "seed", "--tracer", "none"});
  };
  const Json alone = judge();
  CHECK(alone["gpu_sharing"] == "alone");
  CHECK(alone["comparison"]["verdict"] == "better");

  sandbox.write("other.cu", R"(#include <unistd.h>
    #include <cstdio>
    int main() { cudaFree(nullptr); fclose(fopen("ready", "w")); pause(); })");
  REQUIRE(run({.program = find_on_path("nvcc").value_or(""),
               .arguments = {"other.cu", "-o", "other"},
               .folder = sandbox / ""})
              .succeeded());
  const std::jthread other([&](const std::stop_token& stop) {
    run({.program = sandbox / "other", .folder = sandbox / "", .stop = stop});
  });
  for (int tries = 0; tries < 300 && !exists(sandbox / "ready"); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  const Json beside = judge();
  CHECK(beside["gpu_sharing"] == "shared");
  CHECK(beside["comparison"]["verdict"] == "undecided");
}

}  // namespace
}  // namespace tuner::test
