// `splice`, `inspect`, and what `trace` and `report` do with no GPU.
#include <algorithm>
#include <set>

#include "harness/machine/toolkit.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/nvidia/analysis/annotations.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

constexpr const char* commented = R"(__global__ void k(float* data) {
  float value = data[threadIdx.x];
  // tuner phase: warm up
#pragma unroll
  for (int i = 0; i < 60; ++i) value = value * value + 1;
  // tuner phase: <cool> down
#pragma unroll
  for (int i = 0; i < 60; ++i) value = value * value - 2;
  data[threadIdx.x] = value;
}
)";

TEST_CASE("splice writes a cubin that is the original once the listed offsets are taken out") {
  const Sandbox sandbox;
  const Cubin original = compile_attention();
  sandbox.write("a.cubin", original.bytes());
  const Json result =
      sandbox.tuner_json({"splice", "a.cubin", "--probes", "memory", "-o", "b.cubin"});
  REQUIRE(result["kernels"].size() == 2);
  const CodeByKernel before = decode(original);
  const CodeByKernel after = decode(Cubin(read_file(sandbox / "b.cubin")));
  for (const Json& kernel : result["kernels"]) {
    CHECK(kernel["preserved_percent"] >= 95);
    CHECK(kernel["registers_added"] == 0);
    const auto inserted = kernel["inserted"].get<std::set<std::size_t>>();
    std::vector<std::string> left;
    const Code& probed = after.at(kernel["name"]);
    for (std::size_t at = 0; at < probed.size(); ++at) {
      if (!inserted.contains(at * instruction_bytes)) left.push_back(probed[at].mnemonic);
    }
    CHECK(std::ranges::equal(left, before.at(kernel["name"]), {}, {}, &Instruction::mnemonic));
  }
  CHECK(
      sandbox.tuner_json({"splice", "a.cubin", "--kernel", "absent", "-o", "c.cubin"}, 1)["kernels"]
          .empty());
  CHECK_FALSE(exists(sandbox / "c.cubin"));
}

TEST_CASE("comments name phases, lines and offsets add sites, and the code stays the same") {
  const Sandbox sandbox;
  const auto build = [&](const std::string& source, const std::string& option) {
    REQUIRE(run({.program = harness::require_compiler().program,
                 .arguments = {"-cubin", "-arch=sm_90", option, sandbox.write("k.cu", source), "-o",
                               sandbox / "k.cubin"}})
                .succeeded());
    const Cubin cubin(read_file(sandbox / "k.cubin"));
    return Bytes(cubin.code(cubin.kernels().at(0)));
  };
  const Bytes plain = build(replaced(commented, "tuner phase", "nothing"), "-O3");
  CHECK_THAT(sandbox.tuner({"inspect", "k.cubin", "--site", "k.cu:9"}).out, has("-lineinfo"));
  CHECK(build(commented, "-lineinfo") == plain);
  CHECK_THAT(sandbox.tuner({"inspect", "k.cubin"}).out,
             has("  warm up\n") && has("  <cool> down\n"));
  const auto sites = [&](const std::string& site) {
    return sandbox.tuner_json({"inspect", "k.cubin", "--site", site})["kernels"]
        .at(0)["sites"]
        .get<int>();
  };
  CHECK(sites("k.cu:9") == sites("0x0") + 1);
  CHECK_THAT(sandbox.tuner({"inspect", "k.cubin", "--site", "0x200"}).out, has("-0x0200  worker "));
  CHECK_THAT(sandbox.tuner({"inspect", "k.cubin", "--site", "k.cu:99"}).out,
             has("no code from k.cu:99"));
  CHECK_THAT(sandbox.tuner({"inspect", "k.cubin", "--site", "0x99990"}).out,
             has("no instruction at 0x99990"));
}

TEST_CASE("a phase's name ends with its block") {
  CHECK(read_phase_names(
            "a\n  # tuner phase: outer\n  b:\n    // tuner phase: inner\n#pragma\n\n  c\nd") ==
        std::vector<std::string>{"", "outer", "outer", "inner", "inner", "inner", "outer", ""});
}

TEST_CASE("bad input to splice, trace and report ends with exit 2 and the cause") {
  const Sandbox sandbox;
  const Bytes cubin = compile_attention().bytes();
  sandbox.write("a.cubin", cubin);
  sandbox.write("cut.cubin", cubin.substr(0, cubin.size() / 2));
  sandbox.write("torn/traces.json", R"({"version": 1, "comm)");
  sandbox.write("later/traces.json", R"({"version": 99})");
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"splice", "cut.cubin", "-o", "b"}, "cut.cubin: damaged"},
      {{"splice", "a.cubin", "-o", "./a.cubin"}, "the binary itself"},
      {{"splice", "a.cubin", "-o", "no/such/folder"}, "No such file"},
      {{"splice", "a.cubin", "-o", "b", "--probes", "all"}, "--probes"},
      {{"splice", "a.cubin", "-o", "b", "--site", "0x11"}, "neither"},
      {{"trace", "-o", "out", "--", "no-such-program"}, "no program no-such-program"},
      {{"trace", "-o", "out", "--kernel", "(", "--", "true"}, "no regular expression"},
      {{"trace", "-o", "out", "--probes", "schedule", "--site", "0x10", "--", "true"},
       "another kind"},
      {{"trace", "-o", "out"}, "PROGRAM"},
      {{"trace", "-o", "out", "--typo", "--", "true"}, "its own flags"},
      {{"trace", "-o", "out", "--", "[a,b]", "run"}, "no program [a,b] "},
      {{"inspect", "/dev/zero"}, "/dev/zero: "},
      {{"report", "torn"}, "traces.json is damaged"},
      {{"report", "later"}, "upgrade tuner"}};
  for (const auto& [command, cause] : cases) {
    CHECK_THAT(sandbox.tuner_json(command, 2)["error"].get<std::string>(), has(cause));
  }
  CHECK(read_file(sandbox / "a.cubin") == cubin);
  CHECK_THAT(
      sandbox
          .tuner({"trace", "-o", "out", "--", "true"}, {{"CUDA_INJECTION64_PATH", "/opt/nsys.so"}})
          .err,
      has("another profiler is attached: /opt/nsys.so"));
}

TEST_CASE("with no driver, trace says so and does not start the program") {
  skip_with_a_driver();
  const Sandbox sandbox;
  CHECK_THAT(sandbox.tuner_json({"trace", "-o", "out", "--", "touch", "ran"}, 3)["error"]
                 .get<std::string>(),
             has("no NVIDIA driver"));
  CHECK_FALSE(exists(sandbox / "ran"));
  CHECK_FALSE(exists(sandbox / "out"));
}

TEST_CASE("with no driver, topology says so") {
  skip_with_a_driver();
  CHECK_THAT(Sandbox().tuner_json({"topology"}, 3)["error"].get<std::string>(),
             has("no NVIDIA driver"));
}

}  // namespace
}  // namespace tuner::test
