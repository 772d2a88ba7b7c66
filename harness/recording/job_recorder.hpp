#pragma once

#include <list>
#include <utility>

#include "harness/build/plugin.hpp"
#include "harness/recording/file_candidates.hpp"

namespace tuner::harness {

/// Records the candidates of one task's jobs on one GPU. It keeps the latest recordings, since the
/// leader is in every job.
class JobRecorder {
 public:
  JobRecorder(const Plugin& plugin, Toolchain toolchain, const LocalGpu& gpu)
      : plugin_(plugin), toolchain_(std::move(toolchain)), gpu_(gpu) {}

  /// Starts the processes that the job will need.
  void prepare(const Job& job);

  /// Writes each candidate's recording into the job's folder, which holds the problems. For a
  /// command task it writes those too. Returns the first failure.
  std::optional<Answer> record(const Job& job, const Path& job_folder);

  /// Returns null unless the candidate has been recorded on the job's shapes.
  const RecordingResult* find(const Job& job, const BuiltCandidate& candidate) const;

  /// Returns the time that candidates have taken to compile since the last call.
  double take_compile_seconds() { return std::exchange(compile_seconds_, 0); }

 private:
  struct Entry {
    std::string key;
    std::vector<std::optional<Shape>> shapes;  ///< For each case on which it was recorded.
    std::uint64_t input_seed = 0;              ///< A failure holds only for its own job.
    RecordingResult result;
  };

  using Candidates = std::vector<const BuiltCandidate*>;
  using RecordOne = std::function<RecordingResult(const BuiltCandidate&)>;

  Candidates find_missing(const Job& job) const;
  void keep(const Job& job, const BuiltCandidate& candidate, RecordingResult result);
  /// Records only the first `at_once` of the candidates.
  void record_side_by_side(const Job& job, Candidates candidates, std::size_t at_once,
                           const RecordOne& record_one);
  void record_files(const Job& job, const Path& job_folder);
  void record_projects(const Job& job, const Path& job_folder);

  const Plugin& plugin_;
  Toolchain toolchain_;
  const LocalGpu& gpu_;
  PythonStandby standby_{gpu_};
  std::list<Entry> entries_;               ///< The latest to be used comes first.
  std::vector<Problem> project_problems_;  ///< From a command task's latest job.
  double compile_seconds_ = 0;
};

}  // namespace tuner::harness
