#include "harness/jobs/executor.hpp"

#include <fmt/core.h>

#include "platform/errors.hpp"

namespace tuner::harness {

std::string target_architecture(const TaskFile& task, const Gpu& gpu) {
  // From Hopper on, the "a" target adds the instructions that only this generation has.
  const std::string plain = fmt::format("sm_{}", gpu.sm_version);
  if (!task.architecture) return gpu.sm_version >= 90 ? plain + "a" : plain;
  if (task.architecture != plain && task.architecture != plain + "a") {
    throw Unavailable(fmt::format("the task {} needs a GPU that runs {}, and this {} is {}",
                                  task.name, *task.architecture, gpu.name, plain));
  }
  return *task.architecture;
}

}  // namespace tuner::harness
