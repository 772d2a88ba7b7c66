// Probes in the functions that a kernel calls.
#include "tracer/nvidia/analysis/called_functions.hpp"

#include <algorithm>
#include <numeric>

#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tracer/model/splice_options.hpp"
#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/splice/apply.hpp"
#include "tracer/pipeline/stages.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

struct Caller {
  Caller(const std::string& file, const std::string& target, const std::string& name)
      : cubin(compile_test_kernels(file, target)),
        plan(std::get<SplicePlan>(
            plan_splice(cubin, *cubin.find_kernel(name),
                        tracer::nvidia::decode(cubin, *cubin.find_kernel(name), nvdisasm())))) {}

  std::string verdict(const Insertions& probes) const {
    const auto result = insert_verified(cubin, plan, probes);
    const auto* refusal = std::get_if<Refusal>(&result);
    return refusal == nullptr ? "sound" : refusal->reason;
  }

  /// The verdict on one instruction in front of `at` that overwrites a register.
  std::string verdict_on_write(std::size_t at, std::size_t number) const {
    const Word write = sass::move(sass::Register{static_cast<std::uint32_t>(number)}, 1);
    return verdict({{{at, Site::Arrivals::all}, {sass::stall(write, 15)}}});
  }

  Cubin cubin;
  SplicePlan plan;
};

TEST_CASE("a called function with a loop or a barrier gets phases, and a division does not") {
  const std::string target = GENERATE("sm_80", "sm_90a", "sm_120");
  const Caller once("pipelines.cu", target, "calls_once");
  CHECK(once.verdict(schedule_probes(once.plan, placeholder_rings())) == "sound");
  CHECK(once.plan.entered_calls.size() == 1);
  CHECK(std::ranges::count(once.plan.code, Operation::call, &Instruction::operation) == 2);
  CHECK(std::ranges::count_if(once.plan.table.phases, [](const Phase& phase) {
          return phase.kind == PhaseKind::barrier_wait && phase.facts.from_call_offset;
        }) >= 2);

  const Caller often("pipelines.cu", target, "calls_often");
  CHECK(often.verdict(schedule_probes(often.plan, placeholder_rings())) == "sound");
  CHECK(often.plan.entered_calls.size() == 4);
}

TEST_CASE("a probe in a function must spare the registers of each of its callers") {
  const Caller often("pipelines.cu", "sm_90a", "calls_often");
  const Code& code = often.plan.code;
  const std::size_t entry = code[often.plan.entered_calls.front()].targets.at(0);
  std::size_t checked = 0;
  for (const std::size_t call : often.plan.entered_calls) {
    if (code[call].targets.at(0) != entry) continue;
    const RegisterSet kept = code[call + 1].live_for_decoder & ~code[call].touched();
    for (std::size_t number = 2; number < kept.size(); ++number) {
      if (!kept[number]) continue;
      ++checked;
      CHECK(often.plan.use[entry].busy[number]);
      CHECK_THAT(often.verdict_on_write(entry, number), has("it reads what a probe wrote"));
    }
  }
  CHECK(checked >= 3);
}

TEST_CASE("functions that recurse or are called through pointers are not entered") {
  const Caller caller("jumps.cu", "sm_90", GENERATE("recursion", "pointers", "virtuals"));
  const Code& code = caller.plan.code;
  std::vector<std::size_t> everywhere(code.size());
  std::iota(everywhere.begin(), everywhere.end(), 0);
  CHECK(calls_to_enter(code, everywhere).empty());
  const auto entry = std::ranges::find(code, true, &Instruction::starts_function) - code.begin();
  CHECK_THAT(caller.verdict_on_write(static_cast<std::size_t>(entry), 0),
             has("not all callers of its function are known"));
}

TEST_CASE("the code after a call is the tail of a loop in the callee") {
  RoleTimes role{Role::worker,
                 1,
                 1020,
                 {{"start", PhaseKind::math, 0, 512, 1, 10},
                  {"store", PhaseKind::memory, 80, 128, 1, 10},
                  {"math", PhaseKind::math, 512, 80, 1, 10},
                  {"math", PhaseKind::math, 512, 512, 99, 990}}};
  role.phases[0].facts.to_call_offset = role.phases[2].facts.from_call_offset = 64;
  role.phases[3].facts = {.code = {{512, 640}},
                          .source = "",
                          .awaits = {},
                          .arrivals = {},
                          .groups_left = {},
                          .from_call_offset = 64,
                          .to_call_offset = 64};
  const std::optional<Loop> loop = find_main_loop(role);
  CHECK(stage_of(role.phases[0], loop) == Stage::prologue);
  CHECK(stage_of(role.phases[1], loop) == Stage::tail);
  CHECK(stage_of(role.phases[3], loop) == Stage::steady);
}

}  // namespace
}  // namespace tuner::test
