#include "harness/executors/local_executor.hpp"

#include <fmt/core.h>

#include "harness/executors/seed_generation.hpp"
#include "harness/executors/sweep.hpp"
#include "harness/gpus/chip_maps.hpp"
#include "harness/gpus/gpu_sharing.hpp"
#include "harness/store/record.hpp"

namespace tuner::harness {

bool LocalExecutor::is_shared() const { return is_in_use(gpu_.gpu); }

Answer LocalExecutor::judge(const Job& job, GpuAccess& access) {
  std::optional<tracer::Chip> chip = cached_chip(gpu_.gpu);
  if (!chip && !gpu_.gpu.card.empty()) {
    access.in_turn(0, [&](const GpuAccess::Others&) { chip = find_chip(gpu_); });
  }
  Answer answer = driver_.answer(job, chip, access);
  if (answer.verdict == Verdict::crash || answer.verdict == Verdict::hang) gpu_.require_health();

  // A spooled job is rebuilt with a new input seed when its answer returns, so the answer must
  // record what actually ran.
  answer.input_seed = job.input_seed;
  answer.confinement = find_confinement();
  answer.incumbent = job.candidates.back().incumbent;
  answer.chip = chip;
  for (ShapeTrace& each : answer.traces) each.trace.chip = chip;
  for (const Case& each : job.cases) {
    if (each.hidden) answer.hidden_shapes.push_back(agent::describe(each.shape.by_name));
  }
  return answer;
}

/// The seed is torch.compile's code if that passes, and otherwise the reference itself.
Answer LocalExecutor::judge_seed(const Job& job, GpuAccess& access) {
  const auto generated = generate_seed(job, plugin_, gpu_, access);
  std::string refusal;
  if (const auto* seed = std::get_if<GeneratedSeed>(&generated)) {
    Job own = job;
    own.candidates = {{.cubin = {},
                       .plans = {},
                       .source = seed->source,
                       .knobs = seed->candidate().knobs,
                       .language = Language::python,
                       .may_call_libraries = true}};
    Answer answer = judge(own, access);
    answer.generated_seed = *seed;
    if (answer.verdict == Verdict::correct) return answer;
    refusal = fmt::format("torch.compile's code fails as a candidate: {}", headline(answer.reason));
  } else {
    refusal = std::get<std::string>(generated);
  }
  Answer answer = judge(job, access);
  answer.tracing_problems.insert(
      answer.tracing_problems.begin(),
      fmt::format("there is no kernel to start from, so a model must write one: {}", refusal));
  return answer;
}

Answer LocalExecutor::judge_sweep(const Job& job, GpuAccess& access) {
  const auto known_failure = [&](const BuiltCandidate& candidate) -> std::optional<Answer> {
    const auto* failed = std::get_if<Answer>(driver_.recorder().find(job, candidate));
    return failed != nullptr ? std::optional(*failed) : std::nullopt;
  };
  Answer answer;
  answer.points =
      answer_each_point(job, {[&](const Job& part) { return judge(part, access); }, known_failure});
  return answer;
}

Answer LocalExecutor::answer(const Job& job) {
  const auto start = std::chrono::steady_clock::now();
  driver_.prepare(job);
  GpuAccess access(gpu_.turns, job.memory_bytes);
  Answer answer;
  if (job.is_sweep) {
    answer = judge_sweep(job, access);
  } else {
    answer = job.generates_seed ? judge_seed(job, access) : judge(job, access);
  }
  const GpuAccess::Seconds elapsed = std::chrono::steady_clock::now() - start;
  answer.seconds = (elapsed - access.waited()).count();
  answer.compile_seconds = std::min(driver_.recorder().take_compile_seconds(), answer.seconds);
  return answer;
}

}  // namespace tuner::harness
