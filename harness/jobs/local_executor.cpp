#include "harness/jobs/local_executor.hpp"

#include <fmt/core.h>

#include "harness/jobs/chip_maps.hpp"
#include "harness/jobs/gpu_sharing.hpp"
#include "harness/jobs/profilers.hpp"
#include "harness/jobs/sanitizer.hpp"
#include "harness/jobs/worker_protocol.hpp"
#include "harness/machine/confinement.hpp"
#include "harness/projects/project_judge.hpp"
#include "platform/json.hpp"

namespace tuner::harness {

namespace {

void sanitize_challenger(const Workplace& workplace, Answer& answer) {
  if (workplace.vendor() == Vendor::amd) {
    answer.sanitizer = "not checked: compute-sanitizer needs an NVIDIA GPU";
    return;
  }
  const Job& job = workplace.job();
  const Path end_mark = workplace.folder() / worker_protocol::exercised_file;
  const auto run = [&](const std::vector<std::string>& tool,
                       const std::vector<std::size_t>& cases) {
    remove(end_mark);
    Completion completion = workplace.exercise(tool, std::to_string(job.challenger()), cases);
    return SanitizerRun{std::move(completion), exists(end_mark)};
  };
  SanitizerTarget target{{}, workplace.folder() / "sanitizer.log", run};
  for (const Plan& plan : job.entrants.at(job.challenger()).plans) {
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
  const Workplace workplace(job, plugin_, gpu_);
  if (chip) write_file(workplace.folder() / protocol::chip_file, dump(*chip));
  SharingMonitor monitor(gpu_.gpu, 1);
  const Completion worker = workplace.answer();
  const Sharing sharing = monitor.finish();
  if (const auto reason = find_outage(workplace.folder(), worker, protocol::answer_file)) {
    if (worker.exited_with(protocol::bad_task_status)) throw InputError(*reason);
    throw Unavailable(*reason);
  }
  Answer answer = Json::parse(read_file(workplace.folder() / protocol::answer_file));
  if (!worker.succeeded() && answer.verdict != Verdict::correct) {
    if (worker.ending == Completion::Ending::timed_out) answer.verdict = Verdict::hang;
    answer.reason += fmt::format(": the worker {}", worker.describe());
  }
  answer.sharing = sharing;
  if (job.returns_memos) answer.memos = workplace.read_memos();
  if (wants_sanitizer(job, answer)) sanitize_challenger(workplace, answer);
  if (answer.verdict == Verdict::correct) profile(workplace, answer);
  return answer;
}

bool LocalExecutor::is_shared() const { return is_in_use(gpu_.gpu); }

Answer LocalExecutor::answer(const Job& job) {
  const auto start = std::chrono::steady_clock::now();
  const std::optional<tracer::Chip> chip = find_chip(gpu_);
  Answer answer =
      plugin_.project ? judge_project(*plugin_.project, job, gpu_) : ask_worker(job, chip);
  if (answer.verdict == Verdict::crash || answer.verdict == Verdict::hang) gpu_.require_health();

  // A job that is carried is made anew when its answer comes back, so only here is all this known.
  answer.input_seed = job.input_seed;
  answer.confinement = find_confinement();
  answer.incumbent = job.entrants.back().incumbent;
  answer.chip = chip;
  for (ShapeTrace& each : answer.traces) each.trace.chip = chip;
  for (const Case& each : job.cases) {
    if (each.hidden) answer.hidden_shapes.push_back(agent::describe(each.shape.by_name));
  }
  answer.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return answer;
}

}  // namespace tuner::harness
