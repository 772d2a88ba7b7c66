// Sites, phases and findings of `mma.sync`, `cp.async` and `tcgen05` kernels.
#include <algorithm>
#include <set>

#include "platform/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tracer/diagnose/explanation.hpp"
#include "tracer/model/splice_options.hpp"
#include "tracer/nvidia/isa/mma.hpp"
#include "tracer/nvidia/splice/apply.hpp"
#include "tracer/trace/tracks.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

/// The plan of a kernel whose probes the verifier accepts.
SplicePlan verified_plan(const Cubin& cubin, const std::string& name) {
  const Kernel& kernel = *cubin.find_kernel(name);
  auto plan = std::get<SplicePlan>(
      plan_splice(cubin, kernel, tracer::nvidia::decode(cubin, kernel, nvdisasm())));
  REQUIRE(std::holds_alternative<Spliced>(apply_splice(cubin, plan, placeholder_rings())));
  return plan;
}

const Phase& phase_named(const SplicePlan& plan, const std::string& name) {
  INFO(name);
  const auto found = std::ranges::find(plan.table.phases, name, &Phase::name);
  REQUIRE(found != plan.table.phases.end());
  return *found;
}

TEST_CASE("mma.sync of every type has its flops and its tensor cycles") {
  struct Expected {
    const char* kernel;
    std::uint64_t multiplications;
    double ampere_cycles;
    double hopper_cycles;
  };
  const bool is_hopper = GENERATE(false, true);
  const CodeByKernel kernels =
      decode(compile_test_kernels("mma_types.cu", is_hopper ? "sm_90" : "sm_80"));
  // Hopper emulates 4-bit MMAs with two 8-bit ones, and fp8 ones with two in fp16.
  for (const Expected& each : std::vector<Expected>{{"fp16", 2048, 8, 4},
                                                    {"bf16", 2048, 8, 4},
                                                    {"tf32", 1024, 8, 4},
                                                    {"fp64", 256, 16, 8},
                                                    {"int8", 4096, 8, 4},
                                                    {"nibbles", 8192, 8, 8},
                                                    {"bits", 32768, 8, 4},
                                                    {"sparse_fp16", 4096, 8, 4},
                                                    {"sparse_tf32", 2048, 8, 4},
                                                    {"sparse_int8", 8192, 8, 4},
                                                    {"sparse_nibbles", 16384, 8, 8},
                                                    {"fp8", 4096, 0, 8}}) {
    INFO(each.kernel);
    if (!is_hopper && each.ampere_cycles == 0) continue;
    const Code& code = kernels.at(each.kernel);
    MmaCost sum;
    for (const std::size_t at : function_body(code, 0)) {
      const MmaCost cost = mma_cost_with_callee(code, at);
      sum = {sum.flops + cost.flops, sum.cycles + cost.cycles};
    }
    CHECK(sum.flops == 2 * each.multiplications);
    CHECK(sum.cycles == Approx(is_hopper ? each.hopper_cycles : each.ampere_cycles));
  }
}

TEST_CASE("a loop of cp.async and mma.sync has its phases, and flushes once") {
  const SplicePlan plan =
      verified_plan(compile_test_kernels("pipelines.cu", "sm_90a"), "two_stages");
  const Phase& wait = phase_named(plan, "wait own copies");
  CHECK(wait.facts.awaits_cp_async());
  const auto next = [&](const Phase& phase) -> const Phase& {
    return *std::ranges::find(plan.table.phases, phase.to_site, &Phase::from_site);
  };
  const Phase& loads = next(next(wait));
  const Phase& mmas = next(loads);
  CHECK(next(wait).name == "wait barrier");
  CHECK(loads.name == "issue loads");
  CHECK(loads.facts.copy_bytes == 8 * 32 * 16);
  CHECK(loads.facts.copy_commits.size() == 1);
  CHECK(mmas.name == "issue mma.sync");
  CHECK(mmas.facts.mma_flops == 2ULL * 16 * 64 * 64);
  CHECK(mmas.to_site == wait.from_site);
  const auto loop = std::span(plan.sites).subspan(wait.from_site, 4);
  CHECK(std::ranges::count_if(loop, [](const SitePlan& site) { return site.flush.has_value(); }) ==
        1);
  CHECK(resident_warps(plan.architecture, plan.kernel.register_count) >= 32);
}

TEST_CASE("a loop that gets no more registers gives up sites, so that it flushes less often") {
  const Cubin cubin = compile_test_kernels("pipelines.cu", "sm_90a");
  const Kernel& kernel = *cubin.find_kernel("two_stages");
  const auto plan = std::get<SplicePlan>(plan_splice(
      cubin, kernel, tracer::nvidia::decode(cubin, kernel, nvdisasm()), {.warps_to_hold = 64}));
  CHECK(std::holds_alternative<Spliced>(apply_splice(cubin, plan, placeholder_rings())));
  const Phase& wait = phase_named(plan, "wait block's copies");
  CHECK(wait.facts.awaits_cp_async());
  CHECK(wait.facts.arrivals.size() == 1);
  CHECK(plan.sites_dropped == 0);
}

TEST_CASE("a wait for copies knows how many groups it leaves in flight") {
  const SplicePlan plan = verified_plan(
      compile_test_kernels("pipelines.cu", GENERATE("sm_80", "sm_90a")), "six_stages");
  const auto wait = std::ranges::find(plan.table.phases, PhaseKind::copy_wait, &Phase::kind);
  REQUIRE(wait != plan.table.phases.end());
  CHECK(wait->facts.awaits_cp_async());
  CHECK(wait->facts.copy_groups_left == 4);
}

TEST_CASE("a tcgen05 kernel has roles, waits and the shape of its MMAs") {
  const SplicePlan plan =
      verified_plan(compile_test_kernels("tensor_memory_gemm.cu", "sm_100a"), "gemm");
  const std::vector<std::set<Role>> roles = find_roles(plan.table.phases);
  for (const auto& [name, role] : {std::pair{"wait free buffer", Role::producer},
                                   {"issue loads", Role::producer},
                                   {"wait data", Role::mma_issuer},
                                   {"issue tcgen05.mma", Role::mma_issuer},
                                   {"wait tcgen05.mma", Role::epilogue}}) {
    INFO(name);
    const auto index =
        static_cast<std::size_t>(&phase_named(plan, name) - plan.table.phases.data());
    CHECK(roles[index] == std::set{role});
  }
  const PhaseFacts& mmas = phase_named(plan, "issue tcgen05.mma").facts;
  CHECK(mmas.mma_flops == 4ULL * 2 * 128 * 256 * 16);
  CHECK_FALSE(mmas.has_unsized_mma);
  CHECK(mmas.arrivals.at(0).barrier == phase_named(plan, "wait free buffer").facts.awaits);
  CHECK(phase_named(plan, "issue loads").facts.arrivals.at(0).barrier ==
        phase_named(plan, "wait data").facts.awaits);
  CHECK(role_with(issued_by({.name = "", .tensor_memory = {.reads = true, .is_softmax = true}}),
                  true) == Role::softmax);
}

TEST_CASE("a tcgen05.mma whose descriptor is a parameter has no size") {
  const SplicePlan plan =
      verified_plan(compile_test_kernels("tensor_memory.cu", "sm_100a"), "multiply");
  const PhaseFacts& mma = phase_named(plan, "issue tcgen05.mma").facts;
  CHECK(mma.has_unsized_mma);
  CHECK(mma.mma_flops == 0);
}

/// Four warps that each wait, pass a barrier, issue copies and multiply. Times are in cycles.
struct CopyLoop {
  std::uint32_t stages = 2;
  Cycle latency = 800;
  Cycle memory_cycles = 100;  ///< For which one stage occupies the memory.
  Cycle mma_cycles = 300;
  std::uint32_t warp_bytes = 1024;
  std::size_t turns = 100;
};

Trace simulate(const CopyLoop& loop) {
  using enum PhaseKind;
  constexpr Cycle short_phase = 10;
  Trace trace;
  trace.roles = {{Role::worker,
                  schedulers_in_sm,
                  0,
                  {{"issue loads", load_issue, 0, 16},
                   {"wait own copies", copy_wait, 16, 32},
                   {"wait barrier", barrier_wait, 32, 48},
                   {"issue loads", load_issue, 48, 64},
                   {"issue mma.sync", tensor_issue, 64, 16}}}};
  std::vector<PhaseTimes>& phases = trace.roles[0].phases;
  phases[0].facts.copy_commits.assign(loop.stages - 1, 1);
  phases[0].facts.copy_bytes = (loop.stages - 1) * loop.warp_bytes;
  phases[1].facts.awaits = {Barrier::Kind::copy_groups, std::nullopt};
  phases[1].facts.copy_groups_left = loop.stages - 2;
  phases[2].facts.awaits = {Barrier::Kind::named, 0};
  phases[2].facts.arrivals = {{{Barrier::Kind::named, 0}, 0, false}};
  phases[3].facts.copy_commits = {1};
  phases[3].facts.copy_bytes = loop.warp_bytes;
  phases[4].facts.mma_kind = MmaKind::warp;
  phases[4].facts.mma_cycles = static_cast<double>(loop.mma_cycles);
  phases[4].facts.mma_flops = static_cast<std::uint64_t>(1024 * loop.mma_cycles);

  WarpTimes warp;
  Cycle now = 0;
  const auto pass = [&](std::size_t phase, Cycle until) {
    const auto cycles = static_cast<std::uint32_t>(std::max(until - now, short_phase));
    now += cycles;
    warp.phases.push_back(static_cast<std::int32_t>(phase));
    warp.cycles.push_back(cycles);
    phases[phase].count += schedulers_in_sm;
    phases[phase].total_cycles += std::uint64_t{schedulers_in_sm} * cycles;
    trace.roles[0].total_cycles += std::uint64_t{schedulers_in_sm} * cycles;
  };
  std::vector<Cycle> landings;
  const auto commit = [&] {
    landings.push_back(
        std::max(now + loop.latency, landings.empty() ? 0 : landings.back() + loop.memory_cycles));
  };
  pass(0, 0);
  for (std::uint32_t stage = 1; stage < loop.stages; ++stage) commit();
  for (std::size_t turn = 0; turn < loop.turns; ++turn) {
    pass(1, landings[turn]);
    pass(2, 0);
    pass(3, 0);
    commit();
    pass(4, now + loop.mma_cycles);
  }
  for (; warp.warp < schedulers_in_sm; ++warp.warp) trace.warps.push_back(warp);
  trace.span_ns = static_cast<std::uint64_t>(now);
  trace.sm_megahertz = 1000;
  trace.schedule = {
      .sms = 1, .sms_used = 1, .life_ns = std::vector<std::uint64_t>(Schedule::quantiles)};
  return trace;
}

TEST_CASE("a long wait for cp.async is blamed on the stages only if more would help") {
  const auto [loop, cause] = GENERATE(table<CopyLoop, Cause>({
      {{.stages = 2}, Cause::few_stages},
      {{.stages = 3, .mma_cycles = 150}, Cause::few_stages},
      {{.stages = 6, .memory_cycles = 800}, Cause::memory},
      {{.warp_bytes = 8192}, Cause::small_tiles},
      {{.stages = 6, .turns = 4}, Cause::first_load},
  }));
  INFO(name_of(cause));
  const Trace trace = simulate(loop);
  const Explanation found = explain(trace);
  const PhaseAccount& wait = found.phases.at(1);
  CHECK(std::ranges::max_element(wait.exposed_by_cause, {}, [](const auto& entry) {
          return entry.second;
        })->first == cause);
  if (cause != Cause::few_stages) return;
  CHECK(found.findings.at(0).cause == cause);
  const Waker waker = wait.waker.value_or(Waker{});
  REQUIRE(waker.phase != nullptr);
  CHECK(waker.phase->facts.issues_cp_async());
  CHECK(waker.buffers == loop.stages);
  CHECK(waker.latency_cycles == loop.latency);
}

TEST_CASE("enough stages leave the tensor cores busy, also in a trace that was stored") {
  const Trace trace = Json(simulate({.stages = 4, .turns = 400})).get<Trace>();
  const Explanation found = explain(trace);
  CHECK(found.busy_share() > 0.89);
  CHECK(found.phases.at(1).blocked.value_or(1) < 0.01);
  CHECK(trace.roles[0].phases[1].facts.copy_groups_left == 2);
  CHECK(mma_kind_of(trace) == MmaKind::warp);
}

}  // namespace
}  // namespace tuner::test
