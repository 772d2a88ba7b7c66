#include "harness/jobs/local_executor.hpp"

#include <fmt/core.h>

#include "harness/jobs/chip_maps.hpp"
#include "harness/jobs/profilers.hpp"
#include "harness/jobs/sanitizer.hpp"
#include "harness/jobs/worker_protocol.hpp"
#include "harness/machine/confinement.hpp"
#include "harness/projects/project_judge.hpp"
#include "platform/json.hpp"

namespace tuner::harness {

Answer LocalExecutor::ask_worker(const Job& job, const std::optional<tracer::Chip>& chip) const {
  namespace protocol = worker_protocol;
  const bool is_amd = gpu_.vendor == Vendor::amd;
  if (is_amd && (job.tracer.kind == TracerChoice::Kind::ptx ||
                 job.tracer.kind == TracerChoice::Kind::counters)) {
    throw InputError(fmt::format("the tracer {} needs an NVIDIA GPU", name_of(job.tracer.kind)));
  }
  const Workplace workplace(job, plugin_, gpu_);
  if (chip) write_file(workplace.folder() / protocol::chip_file, dump(*chip));
  const Completion worker = workplace.answer();
  if (const auto reason = find_outage(workplace.folder(), worker, protocol::answer_file)) {
    if (worker.exited_with(protocol::bad_task_status)) throw InputError(*reason);
    throw Unavailable(*reason);
  }
  Answer answer = Json::parse(read_file(workplace.folder() / protocol::answer_file));
  if (!worker.succeeded() && answer.verdict != Verdict::correct) {
    if (worker.ending == Completion::Ending::timed_out) answer.verdict = Verdict::hang;
    answer.reason += fmt::format(": the worker {}", worker.describe());
  }
  if (wants_sanitizer(job, answer)) sanitize(workplace, answer);
  if (answer.verdict == Verdict::correct) profile(workplace, answer);
  return answer;
}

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
