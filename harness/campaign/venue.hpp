#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "harness/build/nvcc.hpp"
#include "harness/jobs/executor.hpp"

namespace tuner::harness {

enum class ExecutorChoice : std::uint8_t {
  local,
  replay,
  automatic,  ///< Local, or replay on a machine with no NVIDIA driver.
};

/// Where a task's jobs get answered, and the compiler for that place.
struct Venue {
  std::unique_ptr<Executor> executor;
  Nvcc nvcc;
};

/// `before_compiling` is called if the task's plug-in is needed, which can take a minute to build.
/// Throws Unavailable, with what to do.
Venue find_venue(const TaskFile& task, ExecutorChoice choice,
                 const std::function<void()>& before_compiling);

}  // namespace tuner::harness
