#include "harness/executors/local_executor.hpp"

#include <fmt/core.h>

#include "harness/gpus/chip_maps.hpp"
#include "harness/gpus/gpu_sharing.hpp"
#include "harness/job/worker_protocol.hpp"
#include "harness/machine/confinement.hpp"
#include "harness/projects/project_judge.hpp"
#include "harness/sandbox/profilers.hpp"
#include "harness/sandbox/sanitizer.hpp"
#include "platform/json.hpp"

namespace tuner::harness {

namespace {

void sanitize_challenger(const JobSandbox& sandbox, Answer& answer) {
  if (sandbox.vendor() == Vendor::amd) {
    answer.sanitizer = "not checked: compute-sanitizer needs an NVIDIA GPU";
    return;
  }
  const Job& job = sandbox.job();
  const Path end_mark = sandbox.folder() / worker_protocol::exercised_file;
  const auto run = [&](const std::vector<std::string>& tool,
                       const std::vector<std::size_t>& cases) {
    remove(end_mark);
    Completion completion = sandbox.exercise(tool, std::to_string(job.challenger()), cases);
    return SanitizerRun{std::move(completion), exists(end_mark)};
  };
  SanitizerTarget target{{}, sandbox.folder() / "sanitizer.log", run};
  for (const Plan& plan : job.candidates.at(job.challenger()).plans) {
    std::set<std::string>& kernels = target.kernels.emplace_back();
    for (const Launch& launch : plan.launches) kernels.insert(launch.kernel);
  }
  sanitize(job, target, answer);
}

}  // namespace

Answer LocalExecutor::ask_worker(const Job& job, const std::optional<tracer::Chip>& chip) const {
  namespace protocol = worker_protocol;
  const bool is_amd = gpu_.vendor == Vendor::amd;
  if (is_amd && (job.tracer.kind == TracerChoice::Kind::ptx ||
                 job.tracer.kind == TracerChoice::Kind::counters)) {
    throw InputError(fmt::format("the tracer {} needs an NVIDIA GPU", name_of(job.tracer.kind)));
  }
  const JobSandbox sandbox(job, plugin_, gpu_);
  if (chip) write_file(sandbox.folder() / protocol::chip_file, dump(*chip));
  sandbox.try_sampling();
  SharingMonitor monitor(gpu_.gpu, 1);
  const Completion worker = sandbox.answer();
  const Sharing sharing = monitor.finish();
  if (const auto reason = find_outage(sandbox.folder(), worker, protocol::answer_file)) {
    if (worker.exited_with(protocol::bad_task_status)) throw InputError(*reason);
    throw Unavailable(*reason);
  }
  Answer answer = parse_json(read_file(sandbox.folder() / protocol::answer_file));
  if (!worker.succeeded() && answer.verdict != Verdict::correct) {
    if (worker.ending == Completion::Ending::timed_out) answer.verdict = Verdict::hang;
    answer.reason += fmt::format(": the worker {}", worker.describe());
  }
  answer.sharing = sharing;
  if (job.returns_memos) answer.memos = sandbox.read_memos();
  if (wants_sanitizer(job, answer)) sanitize_challenger(sandbox, answer);
  if (answer.verdict == Verdict::correct) profile(sandbox, answer);
  return answer;
}

bool LocalExecutor::is_shared() const { return is_in_use(gpu_.gpu); }

Answer LocalExecutor::answer(const Job& job) {
  const auto start = std::chrono::steady_clock::now();
  const std::optional<tracer::Chip> chip = find_chip(gpu_);
  Answer answer =
      plugin_.project ? judge_project(*plugin_.project, job, gpu_) : ask_worker(job, chip);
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
  answer.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return answer;
}

}  // namespace tuner::harness
