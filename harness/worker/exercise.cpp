#include "harness/worker/exercise.hpp"

#include "harness/job/worker_protocol.hpp"
#include "harness/judge/references.hpp"
#include "harness/judge/sequence_runnable.hpp"
#include "harness/judge/turn.hpp"
#include "platform/errors.hpp"
#include "tracer/nvidia/binary/renaming.hpp"
#include "tracer/nvidia/decode/decoder.hpp"
#include "tracer/nvidia/rewrite/outer_blocks.hpp"

namespace tuner::harness {
namespace {

using tracer::nvidia::Cubin;

/// Returns the kernel that racecheck is to watch, or nullopt if it has no shared memory.
std::optional<Bytes> copy_to_watch(const tracer::ObservedLaunch& launch, bool is_cooperative,
                                   const Path& nvdisasm) {
  const std::string& name = launch.kernel.name;
  const Cubin cubin(*launch.kernel.cubin);
  if (launch.shared_bytes == 0 && !cubin.elf().find_section(".nv.shared." + name)) {
    return std::nullopt;
  }
  if (is_cooperative) return with_name_of_copy(cubin, name);
  const tracer::nvidia::Kernel& kernel = *cubin.find_kernel(name);
  const auto outer =
      keep_outer_blocks(cubin, kernel, decode(cubin, kernel, nvdisasm), whole_shape(launch));
  return with_name_of_copy(outer ? Cubin(*outer) : cubin, name);
}

}  // namespace

void exercise(const Job& job, const TaskLoader& load_task, const Path& memos,
              const std::string& who, const std::vector<std::string>& case_numbers) {
  JobContext context(job, load_task, memos, 0);
  const bool is_reference = who == worker_protocol::the_reference;
  if (!is_reference) context.load_candidate(std::stoul(who));
  for (const std::string& number : case_numbers) {
    CaseState& state = context.add_case(std::stoul(number));
    if (is_reference) {
      context.use_reference(state, recall_choice(context, state).choice);
    } else {
      context.add_candidate(state, std::stoul(who));
    }
    Runnable& runnable = state.reference ? *state.reference : *state.candidates.front();
    context.set(state, runnable, job.method.timed());
    // Profilers and sanitizers slow a kernel many times over, so only the process has a deadline.
    runtime().synchronize_all();
    await_turn();
    runtime().mark_profile(true);
    runnable.enqueue({});
    runtime().synchronize_all();
    runtime().mark_profile(false);
    context.cases.clear();
  }
}

void exercise_outer_blocks(const Job& job, const TaskLoader& load_task, const Path& nvdisasm,
                           std::size_t candidate, std::size_t case_index) {
  JobContext context(job, load_task, {}, 0);
  context.load_candidate(candidate);
  CaseState& state = context.add_case(case_index);
  SequenceRunnable runnable(context.recordings.at(candidate), case_index,
                            state.workspace.buffers(Side::candidate), 0, context.queue);
  context.set(state, runnable, job.method.timed());
  runnable.enqueue({});
  runtime().synchronize_all();
  const std::vector<tracer::ObservedLaunch> launches = runnable.launches();
  for (std::size_t index = 0; index < launches.size(); ++index) {
    tracer::ObservedLaunch launch = launches[index];
    const auto copy = copy_to_watch(launch, runnable.is_cooperative(index), nvdisasm);
    if (!copy) continue;
    launch.kernel.name = tracer::nvidia::name_of_copy(launch.kernel.name);
    runnable.replace_kernel(
        index, runtime().load_probed(launch, *copy, 0, context.queue.stream()).function);
  }
  runnable.enqueue({});
  runtime().synchronize_all();
}

void require_health() {
  runtime().open();
  Queue queue(std::chrono::seconds(20));
  CheckKernels check_kernels(queue);
  const DeviceTensor tensor({"", DataType::fp32, 1, 1 << 20}, 0, queue.stream());
  const auto hash_of_draw = [&](std::uint64_t seed) {
    check_kernels.fill(tensor, {}, {}, seed);
    return check_kernels.hash(tensor, 0)();
  };
  const std::uint64_t first = hash_of_draw(1);
  if (hash_of_draw(2) == first || hash_of_draw(1) != first) {
    throw Unavailable("it no longer computes correctly");
  }
}

}  // namespace tuner::harness
