#pragma once

#include "harness/recording/job_recorder.hpp"
#include "harness/sandbox/job_sandbox.hpp"

namespace tuner::harness {

/// Takes a job through the processes that answer it on one GPU: the recorded ones, the worker, the
/// sanitizer and any profiler.
class WorkerDriver {
 public:
  /// `plugin` and `gpu` must outlive this.
  WorkerDriver(const Plugin& plugin, Toolchain toolchain, const LocalGpu& gpu)
      : plugin_(plugin), gpu_(gpu), recorder_(plugin, std::move(toolchain), gpu) {}

  /// Starts the processes that the job will need, so that their start-up overlaps other work.
  void prepare(const Job& job);

  /// The first candidate that fails ends the job.
  Answer answer(const Job& job, const std::optional<tracer::Chip>& chip, GpuAccess& access);

  JobRecorder& recorder() { return recorder_; }

 private:
  Answer run_worker(JobSandbox& sandbox);
  Recording recording_of(const Job& job, const BuiltCandidate& candidate) const;
  void sanitize_challenger(const JobSandbox& sandbox, Answer& answer) const;
  void add_launches(const JobSandbox& sandbox, Answer& answer) const;

  const Plugin& plugin_;
  const LocalGpu& gpu_;
  JobRecorder recorder_;
  PythonStandby standby_{gpu_};
};

}  // namespace tuner::harness
