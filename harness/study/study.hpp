// Starts or resumes a study. Each run is a campaign in a folder of its own.
#pragma once

#include <mutex>

#include "harness/campaign/session.hpp"
#include "harness/study/manifest.hpp"
#include "harness/study/run_status.hpp"
#include "harness/study/study_executor.hpp"
#include "platform/storage/file_lock.hpp"

namespace tuner::harness {

class Study {
 public:
  using Say = std::function<void(const std::string&)>;

  /// Begins the study, or resumes the one in `folder`. `options.budget` is ignored. Throws
  /// InputError if any setting differs from that folder's manifest. `say` is called by one thread
  /// at a time.
  Study(Path folder, const StudyFile& design, const CampaignOptions& options,
        const std::string& command, Say say, bool is_single_step = false);

  /// Executes all runs in parallel, until each has ended or must wait for someone.
  void advance();

 private:
  struct Run {
    std::string name;
    const StudyExecutor* executor = nullptr;  ///< Owned by `session`.
    std::unique_ptr<CampaignSession> session;
  };

  void lock_folder();
  void open_target(const CampaignOptions& options);
  Run open_run(const Arm& arm, const std::string& name);
  RunStatus run_session(Run run);
  void say(const std::string& run, const std::string& text);

  Path folder_;
  Say say_;
  bool is_single_step_;  ///< See `Setup`.
  std::mutex saying_;
  std::string task_file_;
  TaskFile task_;
  StudyManifest manifest_;
  std::unique_ptr<FileLock> lock_;
  std::unique_ptr<Target> target_;
};

}  // namespace tuner::harness
