#pragma once

#include <functional>
#include <memory>

#include "harness/build/toolchain.hpp"
#include "harness/config/executor_file.hpp"
#include "harness/executors/executor.hpp"
#include "harness/store/record.hpp"

namespace tuner::harness {

/// `before_compiling` is called if the task's plug-in is needed, which can take a minute to build.
/// Throws Unavailable, with what to do. A spool belongs to a campaign, and is not made here.
std::unique_ptr<Executor> make_executor(const PortableTask& task, const ExecutorSettings& settings,
                                        const std::function<void()>& before_compiling);

/// For the campaign or the study in `folder`, so it may be a spool. That plans its jobs for the GPU
/// of `so_far` until an archive names one. The kind `automatic` is replaced by the one it meant.
std::unique_ptr<Executor> make_executor_for(const Path& folder, const PortableTask& task,
                                            ExecutorSettings& settings,
                                            const std::optional<Path>& archive,
                                            const Header& so_far,
                                            const std::function<void(const std::string&)>& say);

/// Where a task's jobs get answered, and the compiler for that place.
struct Target {
  Target(const PortableTask& task, std::unique_ptr<Executor> chosen)
      : executor(std::move(chosen)), toolchain(target_architecture(task, executor->gpu())) {}

  /// Throws InputError if figures from here cannot be mixed with that campaign's.
  void require_comparable(const Header& header) const;

  std::unique_ptr<Executor> executor;
  Toolchain toolchain;
};

[[noreturn]] void refuse_change(const std::string& change);

}  // namespace tuner::harness
