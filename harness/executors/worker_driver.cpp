#include "harness/executors/worker_driver.hpp"

#include <fmt/core.h>

#include "harness/executors/full_memory.hpp"
#include "harness/gpus/gpu_sharing.hpp"
#include "harness/job/worker_protocol.hpp"
#include "harness/sandbox/measuring_process.hpp"
#include "harness/sandbox/profilers.hpp"
#include "harness/sandbox/sanitizer.hpp"
#include "harness/task/problem_json.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

/// The worker times out its own launches. This deadline catches a worker that itself hangs.
constexpr std::chrono::minutes worker_deadline{15};

/// A library's binaries take megabytes, so they are kept only from a confirming job.
constexpr std::size_t most_screened_launches_bytes = std::size_t{1} << 20;

Answer read_answer(const Path& folder, const Completion& worker) {
  if (const auto reason = find_outage(folder, worker, worker_protocol::answer_file)) {
    if (worker.exited_with(bad_task_status)) throw InputError(*reason);
    throw Unavailable(*reason);
  }
  Answer answer = parse_json(read_file(folder / worker_protocol::answer_file));
  if (!worker.succeeded() && answer.verdict != Verdict::correct) {
    if (worker.ending == Completion::Ending::timed_out) answer.verdict = Verdict::hang;
    answer.reason += fmt::format(": the worker {}", worker.describe());
  }
  for (std::string& problem : answer.tracing_problems) {
    if (problem != worker_protocol::died_while_tracing) continue;
    problem += fmt::format(": it {} {}", worker.describe(), clip(trim(worker.err), 300));
  }
  return answer;
}

}  // namespace

void WorkerDriver::prepare(const Job& job) {
  recorder_.prepare(job);
  if (plugin_.pytorch_sources.empty()) return;
  standby_.prepare(python_for_task("judge", job, plugin_, gpu_), 1);
}

Recording WorkerDriver::recording_of(const Job& job, const BuiltCandidate& candidate) const {
  const RecordingResult* recorded = recorder_.find(job, candidate);
  return recorded != nullptr ? std::get<RecordedCandidate>(*recorded).recording
                             : recording_of_plans(candidate);
}

Answer WorkerDriver::run_worker(JobSandbox& sandbox) {
  const Job& job = sandbox.job();
  const Path& folder = sandbox.folder();
  std::optional<SharingMonitor> monitor;
  if (!sandbox.access().takes_turns()) monitor.emplace(gpu_.gpu);
  // A command task's programs say what the problems are. Any other task's worker does.
  if (plugin_.project) {
    if (auto failed = recorder_.record(job, folder)) return *std::move(failed);
  }
  ConfinedProcess& worker = sandbox.start_answer();
  if (!plugin_.project && job.has_recorded_candidate() &&
      worker.await_file(folder / worker_protocol::problems_file, worker_deadline)) {
    if (auto failed = recorder_.record(job, folder)) {
      // A fault of the task comes first, if the worker has found one by now.
      if (worker.has_ended()) return read_answer(folder, worker.finish({}));
      return *std::move(failed);
    }
  }
  if (monitor) monitor->watch_worker();
  write_file(folder / worker_protocol::recorded_file, "");
  const auto [ending, sharing] =
      finish_in_turn(worker, folder, gpu_.gpu, sandbox.access(), worker_deadline);
  Answer answer = read_answer(folder, ending);
  answer.sharing = monitor ? monitor->finish() : sharing;
  return answer;
}

void WorkerDriver::sanitize_challenger(const JobSandbox& sandbox, Answer& answer) const {
  if (sandbox.vendor() == Vendor::amd) {
    answer.sanitizer = "not checked: compute-sanitizer needs an NVIDIA GPU";
    return;
  }
  const Job& job = sandbox.job();
  const Path end_mark = sandbox.folder() / worker_protocol::exercised_file;
  remove(end_mark);
  const auto as_run = [&](Completion completion) {
    return SanitizerRun{std::move(completion), remove(end_mark)};
  };
  const SanitizerTarget target{
      recording_of(job, job.candidates.at(job.challenger())).sequences,
      sandbox.folder() / "sanitizer.log",
      [&](const SanitizerTarget::Words& tool, const std::vector<std::size_t>& cases) {
        return as_run(sandbox.exercise(tool, std::to_string(job.challenger()), cases));
      },
      [&](const SanitizerTarget::Words& tool, std::size_t case_index) {
        return as_run(sandbox.exercise_outer_blocks(tool, case_index));
      }};
  sanitize(job, target, sandbox.access(), answer);
}

void WorkerDriver::add_launches(const JobSandbox& sandbox, Answer& answer) const {
  const Job& job = sandbox.job();
  const BuiltCandidate& challenger = job.candidates.at(job.challenger());
  const Path problems = sandbox.folder() / worker_protocol::problems_file;
  const bool has_own_plan = challenger.language == Language::plan && !plugin_.file.empty();
  if (job.is_sweep || plugin_.project || has_own_plan ||
      challenger.language == Language::reference) {
    return;
  }
  JudgedLaunches launches{recording_of(job, challenger), parse_json(read_file(problems))};
  const auto shown = static_cast<std::size_t>(std::ranges::count(job.cases, false, &Case::hidden));
  launches.recording.sequences.resize(shown);
  launches.recording.sources.clear();
  launches.problems.resize(shown);
  answer.launches = pack_launches(launches);
  const bool may_be_exported = job.until_precise || job.returns_memos;
  if (!may_be_exported && answer.launches.size() > most_screened_launches_bytes) {
    answer.launches.clear();
  }
}

Answer WorkerDriver::answer(const Job& job, const std::optional<tracer::Chip>& chip,
                            GpuAccess& access) {
  if (gpu_.vendor == Vendor::amd && (job.tracer.kind == TracerChoice::Kind::ptx ||
                                     job.tracer.kind == TracerChoice::Kind::counters)) {
    throw InputError(fmt::format("the tracer {} needs an NVIDIA GPU", name_of(job.tracer.kind)));
  }
  prepare(job);
  JobSandbox sandbox(job, plugin_, gpu_, access, standby_);
  if (chip) write_file(sandbox.folder() / worker_protocol::chip_file, dump(*chip));
  sandbox.try_sampling();
  Answer answer = run_worker(sandbox);
  if (job.returns_memos) answer.memos = sandbox.read_memos();
  // The job is now run again alone, where a faster reference may fit that did not beside others.
  if (job.returns_memos && access.takes_turns() && ran_out_of_memory(answer)) sandbox.drop_memos();
  if (wants_sanitizer(job, answer)) sanitize_challenger(sandbox, answer);
  if (answer.verdict != Verdict::correct) return answer;
  profile(sandbox, answer);
  add_launches(sandbox, answer);
  return answer;
}

}  // namespace tuner::harness
