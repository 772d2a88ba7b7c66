#include "harness/judge/job_context.hpp"

#include "harness/job/worker_protocol.hpp"
#include "harness/judge/candidate_runnable.hpp"
#include "platform/process/shared_library.hpp"

namespace tuner::harness {
namespace {

const Task& load_plugin() {
  const SharedLibrary plugin(absolute(Path(worker_protocol::plugin_file)));
  return *plugin.function<decltype(tuner_task_v1)>("tuner_task_v1")();
}

std::size_t index_of(const Case& subject, const Job& job) {
  return static_cast<std::size_t>(&subject - job.cases.data());
}

void poison_results(CaseState& state, const Runnable& runnable, Stream stream) {
  state.workspace.reset_outputs(runnable.side());
  for (const GuardedMemory& scratch : runnable.scratch()) scratch.set(poison, stream);
}

}  // namespace

JobContext::JobContext(const Job& given, Path memo_folder, std::uint64_t guard)
    : job(given),
      memos(std::move(memo_folder)),
      guard_bytes(guard),
      gpu(runtime().open()),
      queue(std::chrono::seconds(job.launch_timeout_seconds)),
      check_kernels(queue),
      task(load_plugin()),
      rng(job.input_seed, "inputs") {}

CaseState& JobContext::add_case(std::size_t case_index) {
  const Case& subject = job.cases.at(case_index);
  return cases.emplace_back(
      subject, Workspace(check_kernels, queue, task, subject.shape, job.dtype, guard_bytes));
}

void JobContext::add_reference(CaseState& state, tracer::Interceptor* interceptor) {
  // A reference may benchmark its algorithms while it is created, so it needs realistic inputs.
  state.workspace.draw(job.method.timed(), rng);
  queue.wait();
  const Path memo_file = memos / std::to_string(index_of(state.subject, job) + 1);
  const Bytes kept = exists(memo_file) ? read_file(memo_file) : "";
  Memo memo(kept.begin(), kept.end());
  state.reference = std::make_unique<ReferenceRunnable>(
      task.make_reference(state.subject.shape, state.workspace.buffers(Side::reference), memo),
      queue, interceptor);
  if (const Bytes now(memo.begin(), memo.end()); now != kept) write_file(memo_file, now);
  runtime().synchronize_all();
  // Only a reference's first call may synchronize, which would deadlock behind the timer's gate.
  state.reference->enqueue({});
  runtime().synchronize_all();
}

Runnable& JobContext::add_candidate(CaseState& state, const BuiltCandidate& candidate,
                                    const Runtime::Module& module) {
  return *state.candidates.emplace_back(std::make_unique<CandidateRunnable>(
      module, candidate.plans.at(index_of(state.subject, job)),
      state.workspace.buffers(Side::candidate), guard_bytes, queue));
}

void JobContext::set(CaseState& state, Runnable& runnable, const Distribution& distribution) {
  state.workspace.draw(distribution, rng);
  poison_results(state, runnable, queue.stream());
}

void JobContext::set_for_tracing(CaseState& state, Runnable& runnable) const {
  SecretRng repeating(job.input_seed, "tracing");
  state.workspace.draw(job.method.timed(), repeating);
  poison_results(state, runnable, queue.stream());
}

}  // namespace tuner::harness
