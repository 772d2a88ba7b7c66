#pragma once

#include <optional>
#include <string>

#include "harness/jobs/job.hpp"

namespace tuner::harness {

/// Gets jobs answered. It knows nothing of what they are for.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual const Gpu& gpu() const = 0;

  /// When and with what a recording was made; nothing if the answers are live.
  virtual std::optional<std::string> recording() const = 0;

  /// A bad kernel is a verdict. Throws Unavailable if the machine or the task is at fault.
  virtual Answer answer(const Job& job) = 0;
};

/// What candidates are compiled for. Throws Unavailable if the GPU cannot run the task.
std::string target_architecture(const TaskFile& task, const Gpu& gpu);

}  // namespace tuner::harness
