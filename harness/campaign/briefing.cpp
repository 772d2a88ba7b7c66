#include "harness/campaign/briefing.hpp"

#include <algorithm>

#include "harness/report/limits.hpp"
#include "harness/task/task_text.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using agent::KernelKind;

bool mentions(const std::string& text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return text.find(word) != std::string::npos; });
}

/// A seed without MMAs may still gain most by using them.
bool is_for_tensor_cores(const TaskFile& task) {
  const std::string definition = lower_case(quote_definition(task));
  return mentions(definition, {"linear", "convtranspose", " @ ", "mm(", "einsum"}) ||
         mentions(lower_case(task.name + ' ' + task.description) + definition,
                  {"gemm", "matmul", "matrix multipl", "matrix product", "attention", "convolution",
                   "conv2d", "conv3d"});
}

KernelKind kind_from_source(const std::string& source) {
  const bool has_mma_sync =
      mentions(source, {"mma.sync", "mma.sp.sync", "mma.sp::", "mma_sync", "wmma::"});
  return {.limits = {},
          .multiplies_matrices = has_mma_sync || mentions(source, {"wgmma", "tcgen05", "tl.dot",
                                                                   "cutlass::gemm", "cute::gemm"}),
          .has_mma_sync = has_mma_sync};
}

KernelKind::Limit as_agents_limit(tracer::LimitKind kind) {
  switch (kind) {
    case tracer::LimitKind::memory:
      return KernelKind::Limit::memory;
    case tracer::LimitKind::tensor:
      return KernelKind::Limit::tensor;
    case tracer::LimitKind::compute:
      return KernelKind::Limit::compute;
    case tracer::LimitKind::launch:
      break;
  }
  return KernelKind::Limit::launch;
}

/// Returns nullopt if no trace has metrics.
std::optional<KernelKind> kind_from_traces(const Answer& seed) {
  std::optional<KernelKind> kind;
  for (const ShapeTrace& each : seed.traces) {
    if (each.of_reference || !each.trace.metrics) continue;
    if (!kind) kind.emplace();
    for (const tracer::InstructionCounts& instruction : each.trace.metrics->instructions) {
      if (instruction.kind != tracer::InstructionKind::mma) continue;
      kind->multiplies_matrices = true;
      if (!instruction.is_async_mma()) kind->has_mma_sync = true;
    }
  }
  if (!kind) return std::nullopt;
  for (const ShapeTimes& times : seed.times) {
    if (const auto limit = find_limit(seed, times.shape)) {
      kind->limits.insert(as_agents_limit(limit->kind));
    }
  }
  return kind;
}

/// With any tracer but `splice`, it uses only what the agent can read for itself.
KernelKind find_kernel_kind(const TaskFile& task, const TracerChoice& tracer, const Answer& seed) {
  const auto traced =
      tracer.kind == TracerChoice::Kind::splice ? kind_from_traces(seed) : std::nullopt;
  KernelKind kind =
      traced ? *traced
             : kind_from_source(seed.generated_seed ? seed.generated_seed->source : task.seed.text);
  if (is_for_tensor_cores(task) || kind.limits.contains(KernelKind::Limit::tensor)) {
    kind.multiplies_matrices = true;
  }
  return kind;
}

std::string describe_assumptions(const TaskFile& task) {
  const bool has_others =
      !task.hidden_shapes.empty() || !std::ranges::all_of(task.cases, &Case::scored);
  return has_others ? ""
                    : "This task checks no other shapes, so a kernel may assume those above.\n";
}

agent::Rules rules_for(const TaskFile& task) {
  if (task.project) return agent::Rules::project;
  return task.language_of(task.seed.text) == Language::plan ? agent::Rules::kernel
                                                            : agent::Rules::host_code;
}

}  // namespace

bool can_experiment(const TaskFile& task, const TracerChoice& tracer) {
  return tracer.kind == TracerChoice::Kind::splice && !task.project &&
         task.vendor() == Vendor::nvidia;
}

agent::Briefing make_briefing(const TaskFile& task, const Gpu& gpu, const Setup& setup,
                              const Answer* seed) {
  agent::Briefing briefing{
      .task = describe(task) + describe_regression_limits(task.method_for_jobs()) +
              describe_assumptions(task) + quote_definition(task),
      .knobs = task.knobs,
      .has_traces = setup.tracer.explains_traces(),
      .traces_are_spliced = setup.tracer.kind == TracerChoice::Kind::splice,
      .rules = rules_for(task),
      .is_amd = task.vendor() == Vendor::amd,
      .can_sweep = setup.budget.sweep_points != 0,
      .architecture = target_architecture(task.portable(), gpu),
      .can_experiment = setup.has_kind_guides && can_experiment(task, setup.tracer),
      .chip = {gpu.device.sm_count, gpu.device.shared_bytes_per_block, gpu.device.l2_bytes},
      .allows_one_submission_per_reply = !setup.study.empty()};
  if (seed != nullptr && seed->generated_seed) briefing.knobs = seed->generated_seed->knobs;
  if (seed != nullptr && setup.has_kind_guides) {
    briefing.kernel = find_kernel_kind(task, setup.tracer, *seed);
  }
  return briefing;
}

}  // namespace tuner::harness
