// Kernels of a few microseconds, on made-up metrics.
#include "tests/support/catch.hpp"
#include "tracer/diagnose/explanation.hpp"
#include "tracer/report/text.hpp"

namespace tuner::test {
namespace {

/// Each thread of 32 blocks runs a chain of FMAs, which takes 4 cycles a step.
tracer::Trace chain_of(std::uint64_t steps) {
  constexpr double launch_microseconds = 1.4;
  tracer::Trace trace;
  trace.blocks = 32;
  trace.warps_per_block = 8;
  trace.idle_sm_share = 100.0 / 132;
  trace.schedule = {.sms = 132,
                    .sms_used = 32,
                    .most_resident = 1,
                    .tail_share = trace.idle_sm_share,
                    .life_ns = std::vector<std::uint64_t>(tracer::Schedule::quantiles, 1000)};
  tracer::Metrics& metrics = trace.metrics.emplace();
  metrics.peaks.launch_microseconds = launch_microseconds;
  metrics.peaks.fp32_flops_per_second = 132 * 256 * 2e9;
  metrics.peaks.sm_megahertz = 2000;
  metrics.occupancy = {.sms = 132, .most_warps = 64, .blocks = 8};
  metrics.microseconds = launch_microseconds + 0.2 + 4 * static_cast<double>(steps) / 2000;
  tracer::InstructionCounts& fma = metrics.instructions.emplace_back();
  fma.opcode = "FFMA";
  fma.kind = tracer::InstructionKind::fp32;
  fma.stall_cycles = 4;
  fma.executions = steps * trace.blocks * trace.warps_per_block;
  fma.lanes = 32 * fma.executions;
  for (const auto& [subject, microseconds] :
       {std::pair{"arithmetic", launch_microseconds + 0.2},
        std::pair{"global_memory", metrics.microseconds - 0.1}}) {
    metrics.experiments.push_back({.subject = subject,
                                   .condition = "",
                                   .offsets = {},
                                   .original_microseconds = metrics.microseconds,
                                   .microseconds = microseconds});
  }
  return trace;
}

}  // namespace

TEST_CASE("a long chain in a small grid is blamed on the chain, and not on the grid") {
  const tracer::Trace trace = chain_of(700);
  const tracer::Explanation found = explain(trace);
  CHECK(name_of(found.findings.at(0).cause) == "dependency_chain");
  CHECK(found.findings.at(0).experiment != nullptr);
  for (const tracer::Finding& finding : found.findings) {
    if (finding.cause == tracer::Cause::small_grid) CHECK(finding.gain_share < 0.05);
  }
}

TEST_CASE("a kernel with next to no work is too short for its launch") {
  const tracer::Trace trace = chain_of(20);
  const tracer::Explanation found = explain(trace);
  CHECK(name_of(found.findings.at(0).cause) == "short_kernel");
  CHECK_THAT(describe(found), has("Limit: launch, 86% reached"));
}

}  // namespace tuner::test
