#pragma once

#include <optional>
#include <string>

#include "harness/job/job.hpp"

namespace tuner::harness {

/// An executor runs jobs and returns their answers. It does not know what the jobs are for.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual const Gpu& gpu() const = 0;

  /// Returns the date and compiler of the recording being replayed, or nullopt for live answers.
  virtual std::optional<std::string> recording() const = 0;

  /// Returns how many jobs can run at once. Any number of threads may submit jobs.
  virtual std::size_t capacity() const { return 1; }

  /// Returns whether another process is known to use the GPU. Call it only between jobs.
  virtual bool is_shared() const { return false; }

  /// If someone must carry the job to a GPU first, writes the job out and returns instructions for
  /// them. `answer` must not be called for such a job.
  virtual std::optional<std::string> defer(const Job& /*job*/) { return std::nullopt; }

  /// A bad kernel gets a verdict. Throws Unavailable if the machine or the task is at fault.
  virtual Answer answer(const Job& job) = 0;

  /// Discards leftover jobs that this process did not request.
  virtual void tidy_up() {}
};

}  // namespace tuner::harness
