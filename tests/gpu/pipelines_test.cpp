// `tuner trace` on a GEMM of `mma.sync` and `cp.async`, and on kernels that call functions.
#include <algorithm>
#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/diagnose/explanation.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::test {
namespace {

using tracer::Cause;
using tracer::Explanation;
using tracer::PhaseAccount;
using tracer::PhaseKind;

/// It launches the kernel that its argument names, and prints a hash of each launch's output.
constexpr const char* pipelines_main = R"(
#include <cstdio>
#include <string>
#include <vector>

__global__ void fill(Half* halves, size_t count) {
  for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) {
    halves[at] = 0x2000 + at * 2654435761U % 4093;
  }
}

int main(int, char** arguments) {
  const std::string name = arguments[1];
  constexpr int length = 16384;
  constexpr int stage_bytes = 2 * tile * pitch * sizeof(Half);
  int sms = 0;
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  const size_t count = size_t(sms) * tile * length;
  std::vector<float> values(sms * tile * tile);
  Half* in = nullptr;
  float* out = nullptr;
  cudaMalloc(&in, 2 * count * sizeof(Half));
  cudaMalloc(&out, values.size() * sizeof(float));
  fill<<<1024, 256>>>(in, 2 * count);
  cudaFuncSetAttribute(six_stages, cudaFuncAttributeMaxDynamicSharedMemorySize, 6 * stage_bytes);
  for (int launch = 0; launch < 12; ++launch) {
    for (size_t at = 0; at < values.size(); ++at) values[at] = (at + launch) % 97 / 97.0F;
    cudaMemcpy(out, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
    if (name == "two_stages") two_stages<<<sms, 128, 2 * stage_bytes>>>(in, in + count, out, length);
    if (name == "six_stages") six_stages<<<sms, 128, 6 * stage_bytes>>>(in, in + count, out, length);
    if (name == "calls_once") calls_once<<<sms, 128>>>(out, 100);
    if (name == "calls_often") calls_often<<<sms, 128>>>(out, 400);
    if (cudaMemcpy(values.data(), out, values.size() * sizeof(float), cudaMemcpyDeviceToHost)) return 1;
    const std::string bytes(reinterpret_cast<char*>(values.data()), values.size() * sizeof(float));
    std::printf("%zx\n", std::hash<std::string>()(bytes));
  }
}
)";

Path pipelines_program() {
  return build_program(shipped("test-kernels/pipelines.cu") + pipelines_main, {"-lineinfo"});
}

/// Also checks that the program prints what it prints without probes.
tracer::Trace trace_pipeline(const std::string& kernel) {
  const Sandbox sandbox;
  const Path program = pipelines_program();
  const Completion alone = run({.program = program, .arguments = {kernel}});
  REQUIRE(alone.succeeded());
  const Completion traced =
      sandbox.tuner({"trace", "-o", "out", "--kernel", kernel, "--", program, kernel});
  INFO(traced.out << traced.err);
  REQUIRE(traced.succeeded());
  CHECK(traced.out.substr(0, alone.out.size()) == alone.out);
  tracer::Trace trace = tracer::TraceFolder::load(sandbox / "out").traces.at(0);
  CHECK(trace.lost_records == 0);
  CHECK(trace.unmatched_stamps == 0);
  return trace;
}

const PhaseAccount& longest_of(const Explanation& found, PhaseKind kind) {
  const PhaseAccount& longest = *std::ranges::max_element(
      found.phases, {},
      [&](const PhaseAccount& each) { return each.phase->kind == kind ? each.share : -1; });
  REQUIRE(longest.phase->kind == kind);
  return longest;
}

TEST_CASE("the program of pipelines and called functions compiles", "[long]") {
  CHECK(file_size(pipelines_program()) > 0);
}

TEST_CASE("a cp.async pipeline with two stages is told that it has too few", "[gpu]") {
  skip_without_hopper();
  const tracer::Trace trace = trace_pipeline("two_stages");
  const Explanation found = explain(trace);
  for (const PhaseKind kind :
       {PhaseKind::barrier_wait, PhaseKind::load_issue, PhaseKind::tensor_issue}) {
    CHECK(longest_of(found, kind).stage == tracer::Stage::steady);
  }
  const tracer::Waker waker =
      longest_of(found, PhaseKind::copy_wait).waker.value_or(tracer::Waker{});
  INFO("latency " << waker.latency_cycles << ", overhead " << trace.overhead_percent.value_or(0));
  CHECK(waker.buffers == 2);
  CHECK(found.tensor.value_or(tracer::TensorUse{}).flops ==
        Approx(2.0 * 64 * 64 * 16384 * static_cast<double>(trace.blocks)));
  CHECK(found.busy_share() > 0);
  CHECK(trace.overhead_percent.value_or(0) < 15);
  CHECK(name_of(found.findings.at(0).cause) == name_of(Cause::few_stages));
}

TEST_CASE("a cp.async pipeline with six stages is not told to add more", "[gpu]") {
  skip_without_hopper();
  const tracer::Trace trace = trace_pipeline("six_stages");
  const Explanation found = explain(trace);
  CHECK(longest_of(found, PhaseKind::copy_wait).phase->facts.copy_groups_left == 4);
  for (const tracer::Finding& finding : found.findings) {
    if (finding.cause == Cause::few_stages) CHECK(finding.gain_share < 0.05);
  }
}

TEST_CASE("a kernel whose time is in called functions has its phases there", "[gpu]") {
  skip_without_hopper();
  const std::string kernel = GENERATE("calls_once", "calls_often");
  const tracer::Trace trace = trace_pipeline(kernel);
  const Explanation found = explain(trace);
  INFO(kernel);
  double share_in_loop = 0;
  for (const PhaseAccount& account : found.phases) {
    // The loops of `calls_often` have no waits, so each is timed as a whole.
    const bool is_loop = account.stage == tracer::Stage::steady || kernel == "calls_often";
    if (account.phase->facts.from_call_offset && is_loop) share_in_loop += account.share;
  }
  CHECK(share_in_loop > 0.9);
  // In `calls_once`, three warps of four wait for the first.
  if (kernel == "calls_once") CHECK(longest_of(found, PhaseKind::barrier_wait).share > 0.5);
  const Cause top = found.findings.at(0).cause;
  INFO(name_of(top));
  CHECK(std::set{Cause::math, Cause::serial_section, Cause::dependency_chain, Cause::low_occupancy,
                 Cause::small_grid}
            .contains(top));
}

}  // namespace
}  // namespace tuner::test
