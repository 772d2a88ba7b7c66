// The analysis, on pipelines whose every cycle is known.
#include "tracer/diagnose/explanation.hpp"

#include <fmt/core.h>

#include "platform/installation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/made_up_records.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/diagnose/difference.hpp"
#include "tracer/model/kernel_name.hpp"
#include "tracer/nvidia/splice/splicer.hpp"
#include "tracer/report/text.hpp"
#include "tracer/trace/trace_folder.hpp"
#include "tracer/trace/tracks.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

/// One producer and one consumer around a ring of buffers. All times are in cycles.
struct Pipeline {
  std::size_t buffers = 4;
  Cycle copy = 1500;
  Cycle mma_cycles = 1000;
  Cycle hold = 0;  ///< From the MMAs' end to the release. The consumer computes meanwhile.
  Cycle producer_work = 40;
  std::size_t turns = 200;
};

class Simulation {
 public:
  explicit Simulation(const Pipeline& pipeline) {
    describe_code(pipeline);
    std::vector<Cycle> released;
    for (std::size_t turn = 0; turn < pipeline.turns; ++turn) {
      pass(producer, 0, turn < pipeline.buffers ? 0 : released[turn - pipeline.buffers]);
      const Cycle landed = now_[producer] + pipeline.copy;
      pass(producer, 1, now_[producer] + pipeline.producer_work);
      pass(consumer, 0, landed);
      const Cycle done = now_[consumer] + pipeline.mma_cycles;
      pass(consumer, 1, 0);
      pass(consumer, 2, done);
      pass(consumer, 3, done + pipeline.hold);
      released.push_back(now_[consumer]);
    }
    trace.span_ns = static_cast<std::uint64_t>(now_[consumer]);
    trace.sm_megahertz = 1000;
    trace.schedule = {
        .sms = 1, .sms_used = 1, .life_ns = std::vector<std::uint64_t>(Schedule::quantiles)};
  }

  Trace trace;

 private:
  static constexpr std::size_t consumer = 0;
  static constexpr std::size_t producer = 1;
  static constexpr Cycle shortest_phase = 4;

  void describe_code(const Pipeline& pipeline) {
    using enum PhaseKind;
    const Barrier full{Barrier::Kind::memory, 0};
    const Barrier empty{Barrier::Kind::memory, 64};
    trace.roles = {
        {Role::consumer,
         schedulers_in_sm,
         0,
         {{"wait data", data_wait, 16, 32},
          {"issue", tensor_issue, 32, 48},
          {"wait mma", tensor_wait, 48, 64},
          {"math", math, 64, 16}}},
        {Role::producer,
         1,
         0,
         {{"wait free buffer", buffer_wait, 256, 272}, {"issue loads", load_issue, 272, 256}}}};
    std::vector<PhaseTimes>& phases = trace.roles[consumer].phases;
    phases[0].facts.awaits = full;
    phases[1].facts.mma_cycles = static_cast<double>(pipeline.mma_cycles);
    phases[1].facts.mma_flops = static_cast<std::uint64_t>(1024 * pipeline.mma_cycles);
    phases[1].facts.groups_closed = 1;
    phases[2].facts.groups_left = 0;
    phases[3].facts.arrivals = {{empty, 1, false}};
    trace.roles[producer].phases[0].facts.awaits = empty;
    trace.roles[producer].phases[1].facts.arrivals = {{full, 0, true}};
    for (std::uint32_t warp = 0; warp <= schedulers_in_sm; ++warp) {
      trace.warps.push_back(
          {0, warp, 0, warp < schedulers_in_sm ? Role::consumer : Role::producer, {}});
    }
  }

  void pass(std::size_t role, std::int32_t phase, Cycle until) {
    const auto cycles = static_cast<std::uint32_t>(std::max(until - now_.at(role), shortest_phase));
    now_.at(role) += cycles;
    for (WarpTimes& warp : trace.warps) {
      if (warp.role != trace.roles[role].name) continue;
      warp.phases.push_back(phase);
      warp.cycles.push_back(cycles);
      PhaseTimes& times = trace.roles[role].phases[static_cast<std::size_t>(phase)];
      ++times.count;
      times.total_cycles += cycles;
      trace.roles[role].total_cycles += cycles;
    }
  }

  std::array<Cycle, 2> now_{};
};

TEST_CASE("a producer that waits for free buffers is not blamed") {
  const Trace trace = Simulation({}).trace;
  const Explanation found = explain(trace);
  CHECK(found.busy_share() > 0.98);
  CHECK(found.critical_path.at(0).name == "consumer");
  for (const Finding& finding : found.findings) CHECK(finding.gain_share < 0.01);
  CHECK_THAT(describe(found), has("until the consumers' math at 0x0040: it is ahead, not slow"));
}

TEST_CASE("waits for data are traced back to their cause, and priced") {
  const auto [pipeline, cause] = GENERATE(table<Pipeline, Cause>({
      {{.buffers = 2, .copy = 2500}, Cause::few_stages},
      {{.buffers = 1, .copy = 600, .hold = 500}, Cause::late_release},
      {{.producer_work = 1600}, Cause::slow_producer},
      {{.hold = 500}, Cause::math},
      {{.turns = 3}, Cause::first_load},
  }));
  INFO(name_of(cause));
  const Trace trace = Simulation(pipeline).trace;
  const Explanation found = explain(trace);
  CHECK(found.findings.at(0).cause == cause);
  double total = found.busy_share();
  for (const PhaseAccount& account : found.phases) total += account.exposed;
  CHECK(total == Approx(1));
  if (cause != Cause::few_stages) return;
  // Two turns take a copy and its MMAs: 3,500 cycles, of which 2,000 are work.
  CHECK(found.findings[0].gain_share == Approx(1500.0 / 3500).margin(0.01));
  CHECK_THAT(found.findings[0].evidence, has("2500 cycles, and its ring has 2 buffers"));
  CHECK(found.critical_path.at(0).name == "TMA loads in flight");
}

TEST_CASE("kernels with other tiles are compared by the work that they do") {
  const Trace small = Simulation({.mma_cycles = 500, .hold = 200, .turns = 400}).trace;
  const Trace large = Simulation({.mma_cycles = 2000, .hold = 200, .turns = 50}).trace;
  const Explanation first = explain(small);
  const Explanation second = explain(large);
  const Difference difference = find_difference(first, second);
  CHECK(difference.work_ratio == 2);
  CHECK(difference.gaps.at(0).name == "more flops");
  // For the same work, 400 passes of 200 cycles stand against 100.
  CHECK(difference.gaps.at(1).name == "math");
  CHECK(difference.gaps[1].microseconds() == Approx(60));
  CHECK(difference.remainder_microseconds == Approx(0).margin(0.5));
  CHECK(find_difference(first, first).gaps.empty());
}

TEST_CASE("samples go to the phases that hold their instructions, by how often each ran") {
  Trace trace = Simulation({}).trace;
  std::vector<PhaseTimes>& phases = trace.roles[0].phases;
  phases[1].facts.code = {{32, 64}};
  phases[3].facts.code = {{48, 80}};
  trace.sampling.counts = {{64, "wait", 100}, {48, "barrier", 600}, {80, "membar", 1000}};
  const Explanation found = explain(trace);
  REQUIRE(found.phases.at(3).stalls.size() == 2);
  CHECK(found.phases[3].stalls[0].reason == "barrier");
  CHECK(found.phases[3].stalls[0].share == Approx(0.75));
  trace.sampling = {{}, "counters are forbidden"};
  CHECK_THAT(describe(explain(trace)), has("\n  no stall reasons: counters are forbidden\n"));
}

TEST_CASE("the text keeps to its size and its trust line, whatever the kernel") {
  Trace trace = summarise({ring_of(producer_tag, 10, 0), ring_of(consumer_tag, 5, 0)}, 2);
  trace.kernel.assign(5000, 'k');
  trace.output_identical = false;
  RoleTimes& role = trace.roles[0];
  role.phases.resize(150, role.phases[2]);
  role.total_cycles = 150 * role.phases[2].total_cycles;
  for (PhaseTimes& phase : role.phases) phase.name = phase.facts.source = std::string(3000, 'n');
  const std::size_t limit = GENERATE(8000U, 3000U, 1200U);
  const std::string text = describe(explain(trace), limit);
  CHECK(text.size() <= limit);
  CHECK_THAT(text, has("Trust: overhead not measured, output DIFFERENT"));
}

TEST_CASE("the binary says which barrier each wait is for, and what each MMA costs") {
  const std::string source = shipped("kernels/gemm/seed.cu");
  const Cubin cubin = compile(source, {{"BLOCK_N", 256}, {"STAGES", 4}, {"BY_PARTITION", 0}},
                              "sm_90a", {"-lineinfo"});
  const auto probed = std::get<ProbedKernel>(
      Splicer(nvdisasm())
          .splice(cubin.bytes(), "gemm", placeholder_rings(),
                  {.reads_source = true, .sources = {{"kernel.cu", source}}}));
  const auto facts = [&](PhaseKind kind) {
    const std::vector<Phase>& phases = probed.plan->table.phases;
    const auto found = std::ranges::find(phases, kind, &Phase::kind);
    REQUIRE(found != phases.end());
    return found->facts;
  };
  const auto line_of = [&](const char* text) {
    return fmt::format("kernel.cu:{}",
                       1 + std::ranges::count(source.substr(0, source.find(text)), '\n'));
  };
  CHECK(facts(PhaseKind::data_wait).awaits == facts(PhaseKind::load_issue).arrivals.at(0).barrier);
  CHECK(facts(PhaseKind::data_wait).awaits != facts(PhaseKind::buffer_wait).awaits);
  CHECK(facts(PhaseKind::tensor_issue).mma_flops == 2UL * 16 * 256 * 64);
  CHECK(facts(PhaseKind::tensor_issue).mma_cycles == 512);
  CHECK(facts(PhaseKind::tensor_issue).source == line_of("wgmma_bf16("));
  CHECK(facts(PhaseKind::buffer_wait).source == line_of("empty[stage].wait"));
}

TEST_CASE("the tensor rate is that of the GPU, and an unknown one is said to be") {
  Trace trace = Simulation({.mma_cycles = 250, .hold = 800}).trace;
  const auto busy_share_on = [&](const char* gpu) {
    trace.gpu = gpu;
    return explain(trace).busy_share();
  };
  const double on_h100 = busy_share_on("NVIDIA H100 80GB HBM3");
  CHECK(on_h100 == Approx(0.23).margin(0.02));
  CHECK(busy_share_on("NVIDIA H200") == on_h100);
  CHECK_THAT(describe(explain(trace)), !has("is unknown"));
  CHECK(busy_share_on("NVIDIA H20-3e") == Approx(4 * on_h100));
  CHECK(busy_share_on("NVIDIA GeForce RTX 4090") == 0);
  CHECK_THAT(describe(explain(trace)), has("peak tensor rate") && has("is unknown"));
}

TEST_CASE("a kernel without MMAs is given no advice about a pipeline") {
  Trace trace = TraceFolder::load(installation::shared("results/tutorial/traces")).traces.at(0);
  CHECK(explain(trace).findings.at(0).cause == Cause::memory_latency);
  CHECK_THAT(describe(explain(trace)), !has("MMA") && !has("not hidden"));
  trace.metrics.reset();
  const Explanation explanation = explain(trace);
  CHECK(explanation.findings.at(0).cause == Cause::memory);
  CHECK_THAT(explanation.warnings.at(0), has("only where the time goes"));
  CHECK(explanation.findings.at(0).gain_share > 0.9);  // Both of its loops count.
  CHECK_THAT(describe(explanation),
             has("rms_norm\n") && !has("MMA") && !has("TMA") && !has("not hidden"));
}

TEST_CASE("a trace that cannot be trusted says so first, and guesses no cause") {
  Trace trace = Simulation({}).trace;
  trace.records = 38;
  trace.overhead_percent = 2;
  CHECK(explain(trace).warnings.empty());
  CHECK(explain(trace).findings.at(0).phase != nullptr);

  trace.overhead_percent = 58;
  CHECK_THAT(explain(trace).warnings.at(0), has("by 58%") && has("is unknown"));
  trace.lost_records = 62;
  const Explanation explanation = explain(trace);
  CHECK(std::ranges::none_of(explanation.findings,
                             [](const Finding& each) { return each.phase != nullptr; }));
  const std::string text = describe(explanation);
  CHECK_THAT(text.substr(0, text.find("\n\n")),
             has("62% of the records were lost") && has("by 58%"));
  CHECK_THAT(text, !has("No finding could gain"));
}

TEST_CASE("only exponentials beside MMAs, with few reciprocals, are a softmax") {
  const auto has_softmax = [](const std::string& mma, const std::string& value) {
    const Cubin cubin = compile(R"(extern "C" __global__ void kernel(float* data, unsigned bits) {
      float sums[4] = {data[0], data[1], data[2], data[3]};)" +
                                mma + R"(
      for (int at = 0; at < 4; ++at) {
        const float x = sums[at];
        data[4 * threadIdx.x + at] = )" +
                                value + "; } }");
    const auto probed = std::get<ProbedKernel>(
        Splicer(nvdisasm()).splice(cubin.bytes(), "kernel", placeholder_rings(), {}));
    return std::ranges::count(probed.plan->table.phases, PhaseKind::softmax, &Phase::kind) != 0;
  };
  const std::string mma = R"ptx(
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) : "r"(bits));)ptx";
  CHECK(has_softmax(mma, "__expf(x)"));
  CHECK_FALSE(has_softmax(mma, "__fdividef(x, 1 + __expf(-x))"));
  CHECK_FALSE(has_softmax("", "__expf(x)"));
}

TEST_CASE("a kernel's name is demangled and shortened") {
  CHECK(short_name("attention_full") == "attention_full");
  CHECK(short_name("_Zbroken") == "_Zbroken");
  CHECK(short_name("_Z8rms_normPKfPfii") == "rms_norm");
  CHECK(short_name("_ZN3ops12_GLOBAL__N_15scaleIfLi4EEEvPT_") == "ops::scale<float, 4>");
  CHECK(short_name("_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_15CUDAFunctor_"
                   "addIfEESt5arrayIPcLm3EEEEviT0_T1_") ==
        "vectorized_elementwise_kernel<4, CUDAFunctor_add<float>, array<char*, 3ul> >");
}

TEST_CASE("the wait of a programmatic dependent launch is a phase") {
  const Cubin cubin = compile(R"(extern "C" __global__ void second(float* data, int steps) {
    float sum = 0;
    for (int step = 0; step < steps; ++step) sum = fmaf(sum, 0.5f, 1);
    cudaGridDependencySynchronize();
    data[threadIdx.x] += sum;
  })");
  const auto probed = std::get<ProbedKernel>(
      Splicer(nvdisasm()).splice(cubin.bytes(), "second", placeholder_rings(), {}));
  CHECK(std::ranges::count(probed.plan->table.phases, PhaseKind::dependency_wait, &Phase::kind) ==
        1);
}

}  // namespace
}  // namespace tuner::test
