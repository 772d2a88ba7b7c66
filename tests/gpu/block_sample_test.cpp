// Kernels with two bodies, on a real GPU.
#include <fmt/core.h>

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/taken_uniforms.hpp"
#include "tracer/diagnose/explanation.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::test {
namespace {

Path sampled_program() { return build_program(shipped("test-programs/sampled.cu")); }

/// Requires that the program prints what it prints alone.
std::vector<tracer::Trace> trace_sampled(std::vector<std::string> options,
                                         const std::vector<std::string>& arguments = {}) {
  const Sandbox sandbox;
  options.insert(options.begin(), {"trace", "-o", "out", "--skip", "0"});
  options.insert(options.end(), {"--", sampled_program()});
  options.insert(options.end(), arguments.begin(), arguments.end());
  const Completion traced = sandbox.tuner(options);
  INFO(traced.out << traced.err);
  REQUIRE(traced.succeeded());
  CHECK(traced.out.starts_with(run({.program = sampled_program()}).out));
  return tracer::TraceFolder::load(sandbox / "out").traces;
}

TEST_CASE("a sample changes no result, times every block and sees a straggler", "[gpu]") {
  skip_without_hopper();
  const std::string probes = GENERATE("schedule", "pipeline", "memory");
  const std::vector<tracer::Trace> traces = trace_sampled({"--probes", probes});
  REQUIRE(traces.size() == 5);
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

TEST_CASE("kernels that leave four uniform registers, or none, are traced", "[gpu]") {
  skip_without_hopper();
  const std::uint32_t spared = GENERATE(4U, 0U);
  const std::vector<std::string> options = GENERATE(values<std::vector<std::string>>(
      {{"--no-copy"}, {"--no-copy", "--full"}, {"--probes", "memory"}}));
  const TemporaryFolder folder;
  write_file(folder.path() / "cubin",
             with_uniforms_taken(compile(shipped("test-programs/sampled.cu")), spared).bytes());
  const std::vector<tracer::Trace> traces = trace_sampled(options, {folder.path() / "cubin"});
  CHECK(traces.size() >= (spared == 0 ? 4 : 5));
  for (const tracer::Trace& trace : traces) {
    INFO(trace.kernel << " with " << spared << " uniform registers and " << options.back());
    CHECK(trace.block_times.size() == 10000);
    CHECK(trace.roles.at(0).warps == 40000);
    CHECK(trace.span_ns < 1'000'000'000);
    // Without a register for the entry's clock, only a warp with several records gives the rate.
    if (trace.kernel == "straggler") CHECK(trace.sm_megahertz == Approx(1600).margin(600));
  }
}

TEST_CASE("a recorded register gives the tiles that each block worked on", "[gpu]") {
  skip_without_hopper();
  const std::vector<std::string> code =
      trace_sampled({"--kernel", "tiles"}).at(0).listing.value_or(tracer::Listing()).instructions;
  const auto store =
      std::ranges::find_if(code, [](const std::string& text) { return text.starts_with("STG"); });
  REQUIRE(store != code.end());
  const std::string request =
      fmt::format("{:#x}={}", 16 * (store - code.begin()), store->substr(store->rfind(' ') + 1));
  const tracer::Trace trace = trace_sampled({"--kernel", "tiles", "--value", request}).at(0);
  CHECK(trace.lost_records + trace.unmatched_stamps == 0);
  REQUIRE_FALSE(trace.values.at(0).warps.empty());
  for (const tracer::WarpValues& warp : trace.values.at(0).warps) {
    const auto first = static_cast<std::int32_t>(warp.block % 100);
    CHECK(warp.values == std::vector{first, first + 100, first + 200});
    CHECK(std::ranges::is_sorted(warp.cycles));
  }
}

}  // namespace
}  // namespace tuner::test
