// One process's turn at a study. Each run is a campaign in a folder of its own.
#pragma once

#include <mutex>

#include "harness/campaign/sitting.hpp"
#include "harness/study/charter.hpp"
#include "harness/study/seat.hpp"
#include "harness/study/standing.hpp"
#include "platform/file_lock.hpp"

namespace tuner::harness {

class Study {
 public:
  using Say = std::function<void(const std::string&)>;

  /// Begins the study, or goes on with the one in `folder`. Of `terms`, the budget is not used.
  /// Throws InputError if anything differs from what that folder has frozen. `say` is called by one
  /// thread at a time.
  Study(Path folder, const StudyFile& design, const Terms& terms, const std::string& command,
        Say say);

  /// Runs all runs side by side, until each has ended or must wait for someone.
  void advance();

 private:
  struct Run {
    std::string name;
    const Seat* seat = nullptr;  ///< The sitting owns it.
    std::unique_ptr<Sitting> sitting;
  };

  void lock_folder();
  void open_venue(const Terms& terms);
  Run open_run(const Arm& arm, const std::string& name);
  Standing sit(Run run);
  void say(const std::string& run, const std::string& text);

  Path folder_;
  Say say_;
  std::mutex saying_;
  std::string task_file_;
  TaskFile task_;
  Charter charter_;
  std::unique_ptr<FileLock> lock_;
  std::unique_ptr<Venue> venue_;
};

}  // namespace tuner::harness
