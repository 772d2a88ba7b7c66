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

  /// How many jobs it can work on at once. Any number of threads may ask.
  virtual std::size_t capacity() const { return 1; }

  /// Whether another process is known to use its GPU. Ask only between its jobs.
  virtual bool is_shared() const { return false; }

  /// A bad kernel is a verdict. Throws Unavailable if the machine or the task is at fault, and
  /// agent::Paused if the answer must be fetched by hand.
  virtual Answer answer(const Job& job) = 0;

  /// Says that the jobs it was asked for are all that still matter.
  virtual void tidy_up() {}
};

/// What candidates are compiled for. Throws Unavailable if the GPU cannot run the task.
std::string target_architecture(const Fixture& task, const Gpu& gpu);

/// What plans are made for while no GPU has been asked: an H100 or an MI300X, with no name.
Gpu stand_in_gpu(const Fixture& task);

/// Whether plans for the first hold on the second, and their times can be compared.
bool stands_for(const Gpu& planned, const Gpu& actual);

}  // namespace tuner::harness
