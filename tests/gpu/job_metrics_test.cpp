// The peaks and the times that the judge adds to a trace.
#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::test {
namespace {

struct JudgedSaxpy {
  JudgedSaxpy() { skip_without_hopper(); }

  /// Returns the traces of the candidate's launches, and then those of the reference's.
  std::vector<tracer::Trace> judge(const std::string& source, const std::string& out) const {
    sandbox.write("kernel.cu", source);
    const Completion judged = sandbox.tuner({"judge", "saxpy", "kernel.cu", "-o", out},
                                            {{"TUNER_CACHE", sandbox / "cache"}});
    INFO(judged.out << judged.err);
    REQUIRE(judged.succeeded());
    std::vector<tracer::Trace> traces = tracer::TraceFolder::load(sandbox / out).traces;
    std::ranges::move(tracer::TraceFolder::load(sandbox / out / "reference").traces,
                      std::back_inserter(traces));
    for (const tracer::Trace& trace : traces) {
      INFO(trace.metrics_problem);
      REQUIRE(trace.metrics);
    }
    return traces;
  }

  Sandbox sandbox;
};

tracer::Metrics metrics_in(const tracer::Trace& trace) {
  return trace.metrics.value_or(tracer::Metrics());
}

TEST_CASE_METHOD(JudgedSaxpy, "the peaks are near a Hopper's, and are measured once", "[gpu]") {
  const std::string seed = shipped("kernels/saxpy/seed.cu");
  const std::vector<tracer::Trace> traces = judge(seed, "first");
  REQUIRE(traces.size() == 2);
  const tracer::Metrics metrics = metrics_in(traces.front());
  const tracer::Peaks& peaks = metrics.peaks;
  INFO(Json(peaks).dump(1));
  // A Hopper SM starts 128 fp32 FMAs, 64 fp64 FMAs and 16 special functions in a cycle.
  const double sm_cycles_per_second = 1e6 * peaks.sm_megahertz * metrics.occupancy.sms;
  CHECK(peaks.fp32_flops_per_second / sm_cycles_per_second == Approx(256).epsilon(0.08));
  CHECK(peaks.fp64_flops_per_second / sm_cycles_per_second == Approx(128).epsilon(0.08));
  CHECK(peaks.special_operations_per_second / sm_cycles_per_second == Approx(16).epsilon(0.08));
  CHECK(peaks.tensor_flops_per_second / sm_cycles_per_second > 2800);
  CHECK(peaks.tensor_flops_per_second / sm_cycles_per_second < 4200);
  CHECK(peaks.dram_bytes_per_second() > 1.5e12);
  CHECK(peaks.l2_bytes_per_second > peaks.dram_bytes_per_second());
  CHECK(peaks.launch_microseconds < 4);

  const tracer::TouchedBytes necessary = metrics.necessary.value_or(tracer::TouchedBytes());
  CHECK(necessary.read == 128 << 20);
  CHECK(necessary.written == 64 << 20);
  CHECK(metrics.microseconds > 0.95 * peaks.stream_microseconds(128 << 20, 64 << 20));
  CHECK(metrics.occupancy.blocks == 8);
  CHECK(metrics.occupancy.cap == tracer::OccupancyCap::warps);

  CHECK(Json(metrics_in(judge(seed, "second").front()).peaks) == Json(peaks));
}

TEST_CASE_METHOD(JudgedSaxpy, "each launch is timed alone, with its tile counter cleared",
                 "[gpu]") {
  const std::vector<tracer::Trace> traces = judge(R"(#include <tuner/v1/candidate.hpp>
    extern "C" __global__ void brief(float* z) { z[0] = 0; }
    extern "C" __global__ void saxpy(const float* x, const float* y, float* z, int64_t count,
                                     unsigned* next) {
      __shared__ int64_t start;
      for (;; __syncthreads()) {
        if (threadIdx.x == 0) start = 8192LL * atomicAdd(next, 1);
        __syncthreads();
        if (start >= count) return;
        for (int64_t at = start + threadIdx.x; at < start + 8192 && at < count; at += 1024) {
          z[at] = 2 * x[at] + y[at];
        }
      }
    }
    tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
      using tuner::Pointer;
      return {.launches = {{.kernel = "brief", .grid = {1}, .block = {1}, .arguments = {Pointer{"z"}}},
                           {.kernel = "saxpy", .grid = {256}, .block = {1024},
                            .arguments = {Pointer{"x"}, Pointer{"y"}, Pointer{"z"},
                                          tuner::scalar(shape["count"]), Pointer{"next"}}}},
              .scratch = {{.name = "next", .bytes = 4, .zeroed = true}}};
    })",
                                                  "out");
  REQUIRE(traces.size() == 3);
  CHECK(metrics_in(traces[0]).microseconds < 5);
  const tracer::Metrics persistent = metrics_in(traces[1]);
  CHECK_FALSE(persistent.necessary);
  CHECK(persistent.microseconds > 0.9 * persistent.peaks.stream_microseconds(128 << 20, 64 << 20));
}

}  // namespace
}  // namespace tuner::test
