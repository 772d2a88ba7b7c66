#pragma once

#include "harness/build/plugin.hpp"
#include "harness/sandbox/python_process.hpp"

namespace tuner::harness {

/// A job's folder, in which confined workers run.
class JobSandbox {
 public:
  /// A PyTorch task's worker comes from `standby`.
  JobSandbox(const Job& job, const Plugin& plugin, const LocalGpu& gpu, GpuAccess& access,
             PythonStandby& standby);

  const Job& job() const { return job_; }
  Vendor vendor() const { return gpu_.vendor; }
  const Path& folder() const { return python_ ? python_->folder() : own_folder_.path(); }

  /// Call before `start_answer`. A process whose PC sampler fails can no longer rewrite the
  /// reference's launches, so for a job that traces the reference another process tries it first.
  void try_sampling() const;

  ConfinedProcess& start_answer();
  GpuAccess& access() const { return access_; }

  /// Reads the memos that the reference has written.
  Memos read_memos() const;
  void drop_memos() const;

  /// Starts a worker that only runs `who` on those cases, under the command line `tool`.
  Completion exercise(std::vector<std::string> tool, const std::string& who,
                      const std::vector<std::size_t>& cases) const;

  /// Starts the worker's `outer-blocks` for the challenger, under the command line `tool`.
  Completion exercise_outer_blocks(std::vector<std::string> tool, std::size_t case_index) const;

  /// As `exercise`, but no other job uses the GPU while the tool measures.
  Completion profile(std::vector<std::string> tool, const std::string& who,
                     std::size_t case_index) const;

  /// Runs a tool confined in the job's folder, as it must be to read what a worker left there.
  Completion run_tool(const std::vector<std::string>& words) const;

 private:
  ConfinedCommand worker_command(const std::vector<std::string>& arguments) const;
  ConfinedCommand exercise_command(std::vector<std::string> tool, const std::string& who,
                                   const std::vector<std::size_t>& cases) const;
  nlohmann::json python_request(std::vector<std::string> arguments) const;

  const Job& job_;
  const Plugin& plugin_;
  const LocalGpu& gpu_;
  GpuAccess& access_;
  Path memos_;  ///< As the worker names it.
  TemporaryFolder own_folder_;
  std::unique_ptr<PythonProcess> python_;
  std::unique_ptr<ConfinedProcess> worker_;
};

/// Runs `verb` of tuner's Python as the job's worker would, with the task's data and caches.
ConfinedCommand python_for_task(const std::string& verb, const Job& job, const Plugin& plugin,
                                const LocalGpu& gpu);

/// Writes a PyTorch task's files into `folder`, and returns the main one's path from there.
Path write_pytorch_sources(const Plugin& plugin, const Path& folder);

}  // namespace tuner::harness
