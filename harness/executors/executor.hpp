#pragma once

#include <optional>
#include <string>

#include "harness/job/job.hpp"

namespace tuner::harness {

/// Gets jobs answered. It knows nothing of what they are for.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual const Gpu& gpu() const = 0;

  /// When and with what a recording was made; nothing if the answers are live.
  virtual std::optional<std::string> recording() const = 0;

  /// How many jobs it can work on at once. Any number of threads may ask.
  virtual std::size_t capacity() const { return 1; }

  /// Whether another process is known to use its GPU. Ask only between its jobs.
  virtual bool is_shared() const { return false; }

  /// If someone must carry the job to a GPU first, puts it out for them and returns what they
  /// should do. `answer` must not be called for such a job.
  virtual std::optional<std::string> defer(const Job& /*job*/) { return std::nullopt; }

  /// A bad kernel gets a verdict. Throws Unavailable if the machine or the task is at fault.
  virtual Answer answer(const Job& job) = 0;

  /// Says that the jobs it was asked for are all that still matter.
  virtual void tidy_up() {}
};

}  // namespace tuner::harness
