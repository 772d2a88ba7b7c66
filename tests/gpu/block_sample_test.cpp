// Kernels with two bodies, on a real GPU.
#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/diagnose/explanation.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::test {
namespace {

constexpr const char* sampled_program = R"(
#include <cstdio>
#include <string>
#include <vector>

__device__ int index_in_grid() {
  return ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ __noinline__ int triple(int value) { return value * 3 + threadIdx.x; }
__device__ __noinline__ int square(int value) { return value * value; }

extern "C" __global__ void calls(int* data) {
  int& own = data[index_in_grid()];
  own = (own % 3 == 0 ? triple : square)(own) + int(1000.0 / (own % 7 + 1));
}

#define CASE(n) case n: own = own * (n + 3); if (n % 2 == 0) own = own ^ (own >> n); break;
extern "C" __global__ void tables(int* data) {
  volatile int& own = data[index_in_grid()];
  switch (own % 13) {
    CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11)
    default: return;
  }
  own = own + 1;
}

extern "C" __global__ void straggler(int* data) {
  __shared__ int shared[128];
  int value = data[index_in_grid()];
  const int turns = index_in_grid() / 128 == 4001 ? 20000 : 8;
  for (int turn = 0; turn < turns; ++turn) {
    shared[threadIdx.x] = value;
    __syncthreads();
    value += shared[threadIdx.x ^ 33];
    __syncthreads();
  }
  data[index_in_grid()] = value;
}

int main() {
  const dim3 grid(100, 20, 5);
  std::vector<int> values(10000 * 128);
  const size_t bytes = values.size() * sizeof(int);
  int* data = nullptr;
  cudaMalloc(&data, bytes);
  for (auto kernel : {calls, tables, straggler}) {
    for (size_t at = 0; at < values.size(); ++at) values[at] = at * 7 % 1009;
    cudaMemcpy(data, values.data(), bytes, cudaMemcpyHostToDevice);
    kernel<<<grid, 128>>>(data);
    if (cudaMemcpy(values.data(), data, bytes, cudaMemcpyDeviceToHost)) return 1;
    std::printf("%zx\n", std::hash<std::string>()({reinterpret_cast<char*>(values.data()), bytes}));
  }
}
)";

TEST_CASE("a sample changes no result, times every block and sees a straggler", "[gpu]") {
  skip_without_hopper();
  const std::string probes = GENERATE("schedule", "pipeline", "memory");
  const Sandbox sandbox;
  const Path program = build_program(sampled_program);
  const Completion traced =
      sandbox.tuner({"trace", "-o", "out", "--probes", probes, "--", program});
  INFO(traced.out << traced.err);
  REQUIRE(traced.succeeded());
  CHECK(traced.out.starts_with(run({.program = program}).out));

  const std::vector<tracer::Trace> traces = tracer::TraceFolder::load(sandbox / "out").traces;
  REQUIRE(traces.size() == 3);
  for (const tracer::Trace& trace : traces) {
    INFO(trace.kernel << " with " << probes);
    CHECK(trace.block_sample.value_or(tracer::SampledBlocks()).blocks >= 24);
    CHECK(trace.block_times.size() == 10000);
    CHECK(trace.lost_records == 0);
    CHECK(trace.occupancy_lost_percent == 0);
    // Each kernel is launched only once.
    CHECK(trace.overhead_is_from_copy == (probes == "pipeline"));
  }
  const auto straggler = std::ranges::find(traces, "straggler", &tracer::Trace::kernel);
  REQUIRE(straggler != traces.end());
  const auto end_ns = [](const tracer::BlockTimes& block) { return block.span.end_ns; };
  CHECK(std::ranges::max(straggler->block_times, {}, end_ns).block == 4001);
  CHECK(explain(*straggler).findings.at(0).cause == tracer::Cause::imbalance);
}

}  // namespace
}  // namespace tuner::test
