// `judge`, `run` and `trace` against the mock of ROCm. They prove plumbing, and no speed. One
// test does the same on hardware, where there is some.
#include "harness/gpus/local_gpus.hpp"
#include "harness/machine/toolkit.hpp"
#include "platform/installation.hpp"
#include "tests/amd/code_objects.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test::amd {
namespace {

namespace installation = installation;

struct Machine : Sandbox {
  /// Requires that the program's output is the same when its second launch is traced.
  Completion trace_program(const std::string& kernel, const std::string& probes) const {
    const Path program = installation::internal("mock-rocm/tuner-hip-program");
    const Completion plain = run({.program = program,
                                  .arguments = {*this / "kernels.co", kernel},
                                  .environment = {{"LD_LIBRARY_PATH", *this / "rocm/lib"}}});
    REQUIRE_THAT(plain.out, has("sum "));
    const std::string folder = kernel + "-" + probes;
    const Completion traced =
        on_gpu({"trace", "--vendor", "amd", "--probes", probes, "--skip", "1", "--timeout", "60",
                "-o", folder, "--", program, "kernels.co", kernel});
    INFO(folder << traced.err);
    REQUIRE(traced.succeeded());
    CHECK_THAT(traced.out, has(plain.out));
    const Json trace = tuner_json({"report", folder})["traces"].at(0);
    CHECK(trace["blocks"] == 4);
    CHECK(trace["lost_records"] == 0);
    CHECK(trace["unmatched_stamps"] == 0);
    return traced;
  }

  void judge_seed(const std::string& task) const {
    write("kernel.hip", shipped("kernels/transpose/seed.hip"));
    const Json result = json({"judge", task, "kernel.hip", "-o", "traces"});
    CHECK(result["verdict"] == "correct");
    INFO(result["tracing_problems"]);
    REQUIRE(result["traces"].size() == 1);
    CHECK(result["traces"][0]["output_identical"] == true);
    CHECK(result["traces"][0]["lost_records"] == 0);
  }

  Completion on_gpu(const std::vector<std::string>& arguments) const {
    return tuner(arguments, {{"ROCM_PATH", rocm}, {"LD_LIBRARY_PATH", *this / "rocm/lib"}});
  }

  Json json(std::vector<std::string> arguments, int status = 0) const {
    arguments.insert(arguments.begin() + 1, "--json");
    const Completion result = on_gpu(arguments);
    INFO(result.err << result.out.substr(0, 3000));
    REQUIRE(result.describe() == "exited with status " + std::to_string(status));
    return Json::parse(result.out);
  }

  Path rocm = harness::rocm_folder();
};

/// With one mock GPU, and the shipped task at a size that the interpreter can run.
struct MockMachine : Machine {
  explicit MockMachine(const std::string& target) {
    rocm = *this / "rocm";
    write("rocm/lib/target", target);
    copy_file(installation::internal("mock-rocm/libamdhip64.so.6"), rocm / "lib/libamdhip64.so.6");
    write("task.yaml", replaced(shipped("configs/transpose_hip.yaml"),
                                "{rows: 8192, columns: 8192}", "{rows: 32, columns: 64}"));
  }

  Json judge_edit(const std::string& old_text, const std::string& new_text) const {
    write("kernel.hip", replaced(shipped("kernels/transpose/seed.hip"), old_text, new_text));
    return json({"judge", "task.yaml", "kernel.hip", "--tracer", "none"}, 1);
  }
};

TEST_CASE("the HIP task's seed passes on a mock GPU, and its trace changes no output") {
  const MockMachine machine(GENERATE("gfx942", "gfx1100"));
  machine.judge_seed("task.yaml");
  CHECK_THAT(machine.tuner({"report", "traces"}).out,
             has("wait barrier") && has("never run on hardware"));
}

TEST_CASE("wrong HIP kernels fail on a mock GPU") {
  const MockMachine machine("gfx90a");
  CHECK(machine.judge_edit("y[column * rows + row]", "y[row * columns + column]")["verdict"] ==
        "wrong_answer");
  CHECK(machine.judge_edit("y[column * rows + row]",
                           "y[column * rows + row + (1 << 28)]")["verdict"] == "crash");
  CHECK(machine.judge_edit("__syncthreads();", "__syncwarp();")["verdict"] == "compile_error");
}

TEST_CASE("the worker says which of two kernels failed") {
  const MockMachine machine("gfx90a");
  const std::string seed = shipped("kernels/transpose/seed.hip");
  machine.write("sound.hip", seed);
  machine.write("faulty.hip",
                replaced(seed, "y[column * rows + row]", "y[column * rows + row + (1 << 28)]"));
  const auto reason = [&](const char* kernel, const char* other) -> std::string {
    return machine.json({"judge", "task.yaml", kernel, "--against", other, "--tracer", "none"},
                        1)["reason"];
  };
  CHECK_THAT(reason("sound.hip", "faulty.hip"), has("the other kernel, which runs beside"));
  CHECK_THAT(reason("faulty.hip", "sound.hip"), !has("the other kernel"));
}

TEST_CASE("a campaign runs on a mock GPU, and says that the back end is untried") {
  const MockMachine machine("gfx1030");
  const Json campaign = machine.json({"run", "task.yaml", "--iterations", "2", "--out", "out"});
  CHECK_THAT(campaign["gpu"].get<std::string>(), has("mock"));
  REQUIRE(campaign["iterations"].size() == 2);
  for (const Json& iteration : campaign["iterations"]) CHECK(iteration["verdict"] == "correct");
  CHECK_THAT(read_file(machine / "out/report.txt"), has("never run on hardware"));
}

TEST_CASE("trace follows a HIP program through HSA's tables") {
  const std::string target = GENERATE("gfx908", "gfx1200");
  const MockMachine machine(target);
  machine.write("kernels.co", compile_kernels(target).elf().bytes());
  const Completion traced = machine.trace_program("exchange", "pipeline");
  CHECK_THAT(traced.out, has("wait barrier"));
  CHECK_THAT(traced.err, has("never run on hardware"));
  machine.trace_program("calling", "memory");

  if (target != "gfx1200") return;
  const Json refused =
      machine.json({"trace", "--vendor", "amd", "-o", "none", "--",
                    installation::internal("mock-rocm/tuner-hip-program"), "kernels.co", "crowded"},
                   1);
  CHECK(refused["refused"].at(0)["name"] == "crowded");
}

TEST_CASE("trace follows a queue that hsa_amd_queue_create made") {
  const MockMachine machine("gfx908");
  machine.write("rocm/lib/newer", "");
  machine.write("kernels.co", compile_kernels("gfx908").elf().bytes());
  CHECK_THAT(machine.trace_program("exchange", "pipeline").out, has("wait barrier"));
}

TEST_CASE("probes get into a program only once their self-test has passed on its GPU") {
  const MockMachine machine("gfx908");
  machine.write("kernels.co", compile_kernels("gfx908").elf().bytes());
  const auto trace = [&](const std::string& folder) {
    return machine.tuner(
        {"trace", "--vendor", "amd", "-o", folder, "--",
         installation::internal("mock-rocm/tuner-hip-program"), "kernels.co", "exchange"},
        {{"ROCM_PATH", machine.rocm},
         {"LD_LIBRARY_PATH", machine / "rocm/lib"},
         {"TUNER_CACHE", machine / "cache"}});
  };
  CHECK_THAT(trace("first").err, has("the self-test passed") && has("traced exchange"));
  CHECK_THAT(trace("second").err, !has("self-test") && has("traced exchange"));

  for (const Path& result : std::filesystem::directory_iterator(machine / "cache/self-tests")) {
    write_file(result, R"({"problem": "with probes, its kernels compute something else"})");
  }
  const Completion refused = trace("third");
  CHECK(refused.exited_with(1));
  CHECK_THAT(refused.out, has("sum ") && has("self-test fails") && has("compute something else"));
  CHECK_THAT(refused.err, !has("traced exchange"));
}

TEST_CASE("probes change no output on a real AMD GPU", "[gpu]") {
  const auto gpu = harness::find_local_gpu(harness::Vendor::amd);
  if (!gpu) skip("an AMD GPU");
  const Machine machine;
  machine.judge_seed("transpose_hip");
  // The program was linked against the mock, whose name the real library takes here.
  const Path own = machine.rocm / "lib/libamdhip64.so";
  create_directories(machine / "rocm/lib");
  create_symlink(exists(own) ? own : "/usr/lib/x86_64-linux-gnu/libamdhip64.so",
                 machine / "rocm/lib/libamdhip64.so.6");
  machine.write("kernels.co", compile_kernels(gpu->amd_target).elf().bytes());
  for (const char* kernel : {"exchange", "ragged", "products", "unaware", "buffered", "calling"}) {
    for (const char* probes : {"schedule", "pipeline", "memory"}) {
      machine.trace_program(kernel, probes);
    }
  }
}

TEST_CASE("with no AMD GPU, run, judge and trace say so and exit with 3") {
  if (exists(Path("/dev/kfd"))) skip("a machine with no AMD driver");
  const Sandbox sandbox;
  sandbox.write("kernel.hip", shipped("kernels/transpose/seed.hip"));
  for (const std::vector<std::string>& command :
       {std::vector<std::string>{"run", "transpose_hip"},
        {"judge", "transpose_hip", "kernel.hip"},
        {"trace", "--vendor", "amd", "-o", "traces", "--", "true"}}) {
    CHECK_THAT(sandbox.tuner_json(command, 3)["error"].get<std::string>(),
               has("no AMD GPU") && has("never run on hardware"));
  }
}

}  // namespace
}  // namespace tuner::test::amd
