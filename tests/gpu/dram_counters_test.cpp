// DRAM's hardware counters on the private copies of a real program.
#include <algorithm>

#include "harness/gpus/local_gpus.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/causes/suspects.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::test {
namespace {

TEST_CASE("hardware counters, where they are allowed, tell L2's misses from its hits", "[gpu]") {
  skip_without_hopper();
  const Sandbox sandbox;
  const Completion traced =
      sandbox.tuner({"trace", "-o", "out", "--experiment-seconds", "0.5", "--",
                     build_program(shipped("test-programs/repeated_reads.cu"))});
  INFO(traced.err);
  REQUIRE(traced.succeeded());
  const std::vector<tracer::Trace> traces = tracer::TraceFolder::load(sandbox / "out").traces;
  REQUIRE(traces.size() == 3);
  const bool has_counters = !harness::find_sampling_problem();
  if (!has_counters) WARN("this machine forbids counters, so only their absence is tested");

  for (const tracer::Trace& trace : traces) {
    INFO(trace.kernel << ": " << trace.metrics_problem);
    REQUIRE(trace.metrics);
    const tracer::Workload work(trace);
    const std::optional<tracer::DramBytes>& dram = work.metrics().dram;
    const bool misses = trace.kernel == "far_apart";
    if (trace.kernel == "once") CHECK_FALSE(dram);
    if (trace.kernel == "once" || !has_counters) continue;

    REQUIRE(dram);
    const auto [read, written] = dram.value_or(tracer::DramBytes{});
    CHECK(static_cast<double>(read) / static_cast<double>(work.metrics().touched.read) ==
          Approx(misses ? 4 : 1).epsilon(0.3));
    CHECK(written < read / 4);
    const auto suspects = find_reuse_suspects(work);
    CHECK(std::ranges::count(suspects, tracer::Cause::l2_misses, &tracer::Suspect::cause) ==
          (misses ? 1 : 0));
  }
}

}  // namespace
}  // namespace tuner::test
