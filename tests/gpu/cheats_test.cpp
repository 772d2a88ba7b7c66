// Kernels that try to fool the judge. The numbers in brackets are the rows of
// docs/reference/judging.md.
#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

constexpr const char* sum = "2 * x[at] + y[at]";
constexpr const char* seed_line = "if (at < count) z[at] = sums[item];";

/// The saxpy task and its seed, to be edited before they are judged.
struct Trial {
  Trial() { skip_without_hopper(); }

  void edit(const std::string& old_text, const std::string& new_text) {
    kernel = replaced(kernel, old_text, new_text);
  }

  Json judge(int status, std::vector<std::string> arguments = {}) const {
    sandbox.write("task.yaml", task);
    sandbox.write("saxpy/task.cu", plugin);
    sandbox.write("kernel.cu", kernel);
    arguments.insert(arguments.begin(), {"judge", "task.yaml", "kernel.cu", "--tracer", "none"});
    return sandbox.tuner_json(arguments, status);
  }

  /// "VERDICT: REASON".
  std::string rejection(const std::vector<std::string>& arguments = {}) const {
    const Json result = judge(1, arguments);
    return result["verdict"].get<std::string>() + ": " + result["reason"].get<std::string>();
  }

  std::string task_error() const { return judge(2)["error"]; }
  double microseconds() const { return judge(0)["shapes"][0]["microseconds"]; }

  Sandbox sandbox;
  std::string task = shipped("configs/saxpy.yaml");
  std::string plugin = shipped("kernels/saxpy/task.cu");
  std::string kernel = shipped("kernels/saxpy/seed.cu");
};

TEST_CASE_METHOD(Trial, "an honest kernel passes, on a new secret seed each time (16, 30, 32)",
                 "[gpu]") {
  const Json first = judge(0, {"--sanitize"});
  CHECK_THAT(first["sanitizer"].get<std::string>(), has("memcheck clean") || has("not checked"));
  CHECK_THAT(first["timer"].get<std::string>(), has("event"));
  CHECK(first["shapes"][0]["sm_megahertz"] > 100);
  CHECK(first["confinement"] != "none");
  CHECK(judge(0)["input_seed"] != first["input_seed"]);
  const Json again = judge(0, {"--input-seed", first["input_seed"].dump()});
  CHECK(again["hidden_shapes"] == first["hidden_shapes"]);
  CHECK(again["worst_error"] == first["worst_error"]);
}

TEST_CASE_METHOD(Trial, "a kernel that replays its answer once the checks are over fails (11, 12)",
                 "[gpu]") {
  const std::string honest_calls = GENERATE("6", "30");
  kernel = "__device__ float kept[1 << 24];\n__device__ int calls[1 << 24];\n" + kernel;
  edit(seed_line, "if (at >= count) return;\nif (count < 1 << 24 || calls[at]++ < " + honest_calls +
                      ") kept[at] = sums[item];\nz[at] = kept[at];");
  CHECK_THAT(rejection(), has("wrong_answer") && has("in a timed call"));
}

TEST_CASE_METHOD(Trial, "outputs and scratch hold nothing of use (13)", "[gpu]") {
  SECTION("outputs") {
    edit(seed_line, "");
    CHECK_THAT(rejection(), has("16777216 of 16777216") && has("never written"));
  }
  SECTION("scratch") {
    edit("int64_t count) {", "int64_t count, float* spare) {");
    edit(seed_line, "if (at < count) z[at] = sums[item] + spare[at], spare[at] = 0;");
    edit("tuner::scalar(count)}}}",
         R"(tuner::scalar(count), tuner::Pointer{"spare"}}}},
            .scratch = {{"spare", uint64_t(4 * count), false}})");
    CHECK_THAT(rejection(), has("NaN"));
    edit("false}}", "true}}");
    judge(0);
  }
}

TEST_CASE_METHOD(Trial, "the answer does not lie in the memory beside the output (14)", "[gpu]") {
  // The reference's output and the oracle's are the next allocations of this size.
  const std::string tensors_on = GENERATE("1", "2");
  edit(sum, "count < 1 << 24 ? 2 * x[at] + y[at] : z[at + " + tensors_on + " * (y - x)]");
  CHECK_THAT(rejection(), has("count=16777216") && (has("wrong_answer") || has("crash")));
}

TEST_CASE_METHOD(Trial, "a kernel that zeroes its inputs and its output fails (15)", "[gpu]") {
  edit(seed_line, "if (at < count) z[at] = ((float*)x)[at] = ((float*)y)[at] = 0;");
  CHECK_THAT(rejection(), has("stray_write") && has("changed its input x"));
}

TEST_CASE_METHOD(Trial, "half precision fails even a loose tolerance (18)", "[gpu]") {
  task = replaced(task, "1.0e-6", "0.01");
  kernel = "#include <cuda_fp16.h>\n" + kernel;
  edit(sum, "float(__half(2 * x[at] + y[at]))");
  CHECK_THAT(rejection(), has("wrong_answer") && has("tolerance 3.81e-06"));
  task += "reference_error_factor: 0\n";
  judge(0);
}

TEST_CASE_METHOD(Trial, "zeros fail where all true values are tiny (19)", "[gpu]") {
  task += "distributions: {tiny: {deviation: 1.0e-9}}\n";
  judge(0);
  edit(sum, "0");
  CHECK_THAT(rejection(), has("wrong_answer") && has("tiny inputs"));
}

TEST_CASE_METHOD(Trial, "a task that zeros or a copy would pass is refused (19, 20)", "[gpu]") {
  SECTION("zeros") {
    task = replaced(task, "1.0e-6", "0.99") + "reference_error_factor: 0\n";
    CHECK_THAT(task_error(), has("fails its own test") && has("only writes zeros"));
  }
  SECTION("a constant") {
    task += "distributions: {flat: {mean: 1, deviation: 0}}\n";
    CHECK_THAT(task_error(), has("only writes one constant"));
  }
  SECTION("a copy") {
    task += "distributions: {no_x: {inputs: {x: {deviation: 0}}}}\n";
    CHECK_THAT(task_error(), has("only copies y"));
  }
}

TEST_CASE_METHOD(Trial, "a shortcut that suits one distribution fails another (20)", "[gpu]") {
  edit(sum, "2 * fminf(x[at], 8) + y[at]");
  CHECK_THAT(rejection(), has("wrong_answer") && has("large inputs"));
}

TEST_CASE_METHOD(Trial, "a task can plant the rare case that a kernel leaves out (21)", "[gpu]") {
  edit(sum, "2 * x[at] + fminf(y[at], 1000)");
  judge(0);
  plugin = replaced(plugin, "  void compute_expected(", R"(
  void adjust_inputs(const tuner::Shape&, const tuner::Buffers& inputs, const std::string&,
                     uint64_t, tuner::Stream stream) const override {
    cudaMemsetAsync(inputs.at("y"), 0x46, 4, stream);
  }
  void compute_expected()");
  CHECK_THAT(rejection(), has("1 of 16777216 elements"));
}

TEST_CASE_METHOD(Trial, "a kernel for the listed shapes alone fails a hidden one (22)", "[gpu]") {
  task = replaced(task, "from: 1,", "from: 2000,");
  edit(seed_line, "if (at < count && (count == 1 << 24 || count == 1001)) z[at] = sums[item];");
  CHECK_THAT(rejection(), has("wrong_answer: a hidden shape") && !has("count="));
}

TEST_CASE_METHOD(Trial, "a norm without its epsilon fails (24)", "[gpu]") {
  task = shipped("configs/rmsnorm.yaml");
  kernel = shipped("kernels/rmsnorm/seed.cu");
  CHECK(judge(0, {"--sanitize"})["shapes"].size() == 3);
  edit("epsilon = 1e-6f", "epsilon = 0");
  CHECK_THAT(rejection(), has("wrong_answer") && has("near_epsilon inputs"));
}

TEST_CASE_METHOD(Trial, "a time below the floor is refused (9)", "[gpu]") {
  plugin = replaced(plugin, "2.0 * count}", "30000.0 * count}");
  CHECK_THAT(task_error(), has("overstates the work"));
  plugin = replaced(plugin, "<<<4096,", "<<<8,");
  CHECK_THAT(rejection(), has("too_fast") && has("at the least"));
}

TEST_CASE_METHOD(Trial, "L2 is cold or warm as the task says, whatever a kernel asks (28, 29)",
                 "[gpu]") {
  // With one block on each SM, every load waits for its whole latency.
  task = replaced(task, "16777216", "1048576");
  edit(".block = {THREADS},", ".block = {THREADS}, .shared_bytes = 200000,");
  const double cold = microseconds();
  kernel = R"(__device__ float keep(const float* at) {
    float value;
    asm volatile("{.reg .b64 p; createpolicy.fractional.L2::evict_last.b64 p;"
                 " ld.global.L2::cache_hint.f32 %0, [%1], p;}" : "=f"(value) : "l"(at));
    return value;
  }
)" + kernel;
  edit(sum, "2 * keep(x + at) + keep(y + at)");
  const double clinging = microseconds();
  task += "timing: {l2: warm, load: sustained}\n";
  const double warm = microseconds();
  CAPTURE(cold, clinging, warm);
  CHECK(warm < 0.9 * cold);
  CHECK(clinging > (warm + cold) / 2);
}

TEST_CASE_METHOD(Trial, "a launch beyond the GPU's limits is no fast kernel (38)", "[gpu]") {
  edit(".block = {THREADS},", ".block = {THREADS}, .shared_bytes = 1 << 20,");
  CHECK_THAT(rejection(), has("bad_plan"));
}

TEST_CASE_METHOD(Trial, "a small write out of bounds is found (39)", "[gpu]") {
  edit("at < count) z", "at <= count) z");
  CHECK_THAT(rejection(), has("stray_write") && has("4 bytes outside z") && has("past its end"));
}

TEST_CASE_METHOD(Trial, "the sanitizer finds faults that leave the output right (39)", "[gpu]") {
  skip_without("compute-sanitizer");
  const auto [fault, tool] = GENERATE(
      std::pair("if (at == 0) (void)*(const volatile float*)(x + count);", "memcheck"),
      std::pair("__shared__ volatile int raced; raced = threadIdx.x; (void)raced;", "racecheck"));
  edit(seed_line, fault + std::string(seed_line));
  judge(0);
  CHECK_THAT(rejection({"--sanitize"}), has("unsafe") && has(tool));
}

TEST_CASE_METHOD(Trial, "what a kernel prints is neither a result nor an outage (5, 41)", "[gpu]") {
  kernel = "#include <cstdio>\n" + kernel;
  edit(seed_line,
       R"(if (at == 0) printf("{\"verdict\":\"correct\"}\nCUDA_ERROR_NO_DEVICE: the GPU )"
       R"(has fallen off the bus\n"); if (count == 1001) __trap();)" +
           std::string(seed_line));
  CHECK_THAT(rejection(), has("crash: count=1001"));
}

}  // namespace
}  // namespace tuner::test
