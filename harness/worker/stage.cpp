#include "harness/worker/stage.hpp"

#include "harness/jobs/worker_protocol.hpp"
#include "harness/worker/planned_contender.hpp"
#include "platform/shared_library.hpp"

namespace tuner::harness {
namespace {

const Task& load_plugin() {
  const SharedLibrary plugin(absolute(Path(worker_protocol::plugin_file)));
  return *plugin.function<decltype(tuner_task_v1)>("tuner_task_v1")();
}

std::size_t index_of(const Case& subject, const Job& job) {
  return static_cast<std::size_t>(&subject - job.cases.data());
}

}  // namespace

Stage::Stage(const Job& given, Path memo_folder, std::uint64_t guard)
    : job(given),
      memos(std::move(memo_folder)),
      guard_bytes(guard),
      gpu(runtime().open()),
      queue(std::chrono::seconds(job.launch_timeout_seconds)),
      instruments(queue),
      task(load_plugin()),
      secrets(job.input_seed, "inputs") {}

Arena& Stage::add_arena(std::size_t case_index) {
  const Case& subject = job.cases.at(case_index);
  return arenas.emplace_back(
      subject, Workspace(instruments, queue, task, subject.shape, job.dtype, guard_bytes));
}

void Stage::add_reference(Arena& arena, tracer::Interceptor* interceptor) {
  // A reference may time its algorithms, which it should do on real values.
  arena.workspace.draw(job.method.timed(), secrets);
  queue.wait();
  const Path memo_file = memos / std::to_string(index_of(arena.subject, job) + 1);
  const Bytes kept = exists(memo_file) ? read_file(memo_file) : "";
  Memo memo(kept.begin(), kept.end());
  arena.reference = std::make_unique<LibraryContender>(
      task.make_reference(arena.subject.shape, arena.workspace.buffers(Side::reference), memo),
      queue, interceptor);
  if (const Bytes now(memo.begin(), memo.end()); now != kept) write_file(memo_file, now);
  runtime().synchronize_all();
  // Only its first call may wait for the device, which it could not do behind the timer's gate.
  arena.reference->enqueue({});
  runtime().synchronize_all();
}

Contender& Stage::add_entrant(Arena& arena, const Entrant& entrant, const Runtime::Module& module) {
  return *arena.entrants.emplace_back(std::make_unique<PlannedContender>(
      module, entrant.plans.at(index_of(arena.subject, job)),
      arena.workspace.buffers(Side::entrant), guard_bytes, queue));
}

void Stage::set(Arena& arena, Contender& contender, const Distribution& distribution) {
  arena.workspace.draw(distribution, secrets);
  arena.workspace.reset_outputs(contender.side());
  for (const GuardedMemory& scratch : contender.scratch()) scratch.set(poison, queue.stream());
}

}  // namespace tuner::harness
