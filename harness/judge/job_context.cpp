#include "harness/judge/job_context.hpp"

#include "harness/job/worker_protocol.hpp"
#include "harness/judge/turn.hpp"
#include "platform/json.hpp"

namespace tuner::harness {
namespace {

std::size_t index_of(const Case& subject, const Job& job) {
  return static_cast<std::size_t>(&subject - job.cases.data());
}

void poison_results(CaseState& state, const Runnable& runnable, Stream stream) {
  state.workspace.reset_outputs(runnable.side());
  for (const GuardedMemory& scratch : runnable.scratch()) scratch.set(poison, stream);
}

}  // namespace

JobContext::JobContext(const Job& given, const TaskLoader& load_task, Path memo_folder,
                       std::uint64_t guard, tracer::Interceptor* reference_interceptor)
    : job(given),
      memos(std::move(memo_folder)),
      guard_bytes(guard),
      interceptor(reference_interceptor),
      gpu(runtime().open()),
      queue(std::chrono::seconds(job.launch_timeout_seconds)),
      check_kernels(queue),
      task(load_task(job, queue, check_kernels)),
      rng(job.input_seed, "inputs") {}

CaseState& JobContext::add_case(std::size_t case_index) {
  const Case& subject = job.cases.at(case_index);
  return cases.emplace_back(subject,
                            Workspace(check_kernels, queue, task, subject.shape,
                                      task.describe(subject.shape, job.dtype), guard_bytes));
}

Path JobContext::memo_file(const CaseState& state) const {
  return memos / std::to_string(index_of(state.subject, job) + 1);
}

std::unique_ptr<ReferenceRunnable> JobContext::make_reference(CaseState& state, Side side) {
  // A reference may benchmark its algorithms while it is created, so it needs realistic inputs.
  state.workspace.draw(job.method.timed(), rng);
  state.workspace.reset_outputs(side);
  runtime().synchronize(queue.stream());
  const Path file = memo_file(state);
  const bool has_own_memo = state.reference_choice.empty();
  if (has_own_memo && !exists(file)) await_turn();
  const Bytes kept = has_own_memo && exists(file) ? read_file(file) : state.reference_choice;
  Memo memo(kept.begin(), kept.end());
  auto reference = std::make_unique<ReferenceRunnable>(
      task.make_reference(state.subject.shape, state.workspace.buffers(side), memo), side, queue,
      interceptor);
  if (const Bytes now(memo.begin(), memo.end()); has_own_memo && now != kept) write_file(file, now);
  runtime().synchronize_all();
  // A first call may compile or load kernels, which would wait behind the timer's gate.
  reference->run();
  runtime().synchronize_all();
  reference->find_whether_it_needs_host();
  return reference;
}

void JobContext::use_reference(CaseState& state, const std::string& choice) {
  if (state.reference && state.reference_choice == choice) return;
  state.reference.reset();
  state.copies.clear();
  state.calls_per_sample = 0;
  state.reference_choice = choice;
  state.reference = make_reference(state, Side::reference);
}

void JobContext::load_candidate(std::size_t index) {
  const BuiltCandidate& candidate = job.candidates.at(index);
  if (candidate.language == Language::plan) {
    recordings.emplace(index, recording_of_plans(candidate));
  } else if (is_recorded(candidate.language)) {
    const Bytes text = read_file(worker_protocol::recording_file(std::to_string(index)));
    recordings.emplace(index, parse_json(text).get<Recording>());
  }
}

Runnable& JobContext::add_candidate(CaseState& state, std::size_t index) {
  if (!recordings.contains(index)) {
    if (!state.reference) use_reference(state, task.reference_choices().at(0));
    return *state.candidates.emplace_back(make_reference(state, Side::candidate));
  }
  return *state.candidates.emplace_back(std::make_unique<SequenceRunnable>(
      recordings.at(index), index_of(state.subject, job), state.workspace.buffers(Side::candidate),
      guard_bytes, queue));
}

CaseState& JobContext::add_copy(CaseState& state) {
  CaseState& copy = state.copies.emplace_back(
      state.subject, Workspace(check_kernels, queue, task, state.subject.shape,
                               state.workspace.problem(), guard_bytes));
  use_reference(copy, state.reference_choice);
  for (std::size_t index = 0; index < state.candidates.size(); ++index) add_candidate(copy, index);
  return copy;
}

void JobContext::set(CaseState& state, Runnable& runnable, const Distribution& distribution) {
  state.workspace.draw(distribution, rng);
  poison_results(state, runnable, queue.stream());
}

void JobContext::set_for_tracing(CaseState& state, Runnable& runnable) const {
  SecretRng repeating(job.input_seed, "tracing");
  state.workspace.draw_again(job.method.timed(), repeating);
  poison_results(state, runnable, queue.stream());
}

}  // namespace tuner::harness
