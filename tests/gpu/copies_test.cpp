// The private copies that `tuner trace` takes from real programs.
#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::test {
namespace {

/// Requires that the program prints what it prints alone.
std::vector<tracer::Trace> traces_with_copies(const std::string& way) {
  skip_without_hopper();
  const Sandbox sandbox;
  const Path program = build_program(shipped("test-programs/captured.cu"));
  const Completion traced = sandbox.tuner(
      {"trace", "-o", "out", "--count", "2", "--experiment-seconds", "0.5", "--", program, way});
  INFO(traced.err);
  REQUIRE(traced.succeeded());
  CHECK(traced.out.starts_with(run({.program = program, .arguments = {way}}).out));
  return tracer::TraceFolder::load(sandbox / "out").traces;
}

TEST_CASE("traces get metrics from copies that follow pointers", "[gpu]") {
  for (const char* way : {"blend", "lists", "sums"}) {
    for (const tracer::Trace& trace : traces_with_copies(way)) {
      INFO(way << ": " << trace.kernel);
      CHECK(trace.metrics_problem.empty());
      CHECK(trace.metrics.value_or(tracer::Metrics()).microseconds > 0);
    }
  }
}

TEST_CASE("a copy that misses memory says so, and the trace is kept", "[gpu]") {
  const std::vector<tracer::Trace> traces = traces_with_copies("hidden_lists");
  CHECK(std::ranges::any_of(traces, [](const tracer::Trace& trace) {
    return trace.metrics_problem.find("does not run alone") != std::string::npos;
  }));
}

TEST_CASE("a launch that reads the host's memory is not copied", "[gpu]") {
  CHECK_THAT(traces_with_copies("module_data").at(0).metrics_problem, has("the host's memory"));
}

}  // namespace
}  // namespace tuner::test
