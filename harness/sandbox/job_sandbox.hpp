#pragma once

#include "harness/build/plugin.hpp"
#include "harness/gpus/local_gpus.hpp"

namespace tuner::harness {

/// A job's folder, in which confined workers run.
class JobSandbox {
 public:
  JobSandbox(const Job& job, const Plugin& plugin, const LocalGpu& gpu);

  const Job& job() const { return job_; }
  Vendor vendor() const { return gpu_.vendor; }
  const Path& folder() const { return folder_.path(); }

  /// Call before `answer`. A process whose PC sampler fails can no longer rewrite the reference's
  /// launches, so for a job that traces the reference another process tries it first.
  void try_sampling() const;

  Completion answer() const;

  /// Reads the memos that the reference has written.
  Memos read_memos() const;

  /// Starts a worker that only runs `who` on those cases, under the command line `tool`.
  Completion exercise(std::vector<std::string> tool, const std::string& who,
                      const std::vector<std::size_t>& cases) const;

 private:
  Completion run_here(const std::vector<std::string>& words, std::chrono::minutes deadline) const;

  const Job& job_;
  const Plugin& plugin_;
  const LocalGpu& gpu_;
  TemporaryFolder folder_;
  Path memos_;
};

}  // namespace tuner::harness
