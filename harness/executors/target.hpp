#pragma once

#include <functional>
#include <memory>

#include "harness/build/toolchain.hpp"
#include "harness/config/executor_file.hpp"
#include "harness/executors/executor.hpp"
#include "harness/store/record.hpp"

namespace tuner::harness {

/// `before_compiling` is called before the task's plug-in is built, which can take a minute. Throws
/// Unavailable with advice. This function makes no spool, since a spool belongs to a campaign.
std::unique_ptr<Executor> make_executor(const PortableTask& task, const ExecutorSettings& settings,
                                        const std::function<void()>& before_compiling);

/// Makes the executor of the campaign or study in `folder`, which may be a spool. A spool plans its
/// jobs for the GPU of `so_far` until an archive names a GPU. The kind `automatic` in `settings` is
/// replaced by the kind that was chosen.
std::unique_ptr<Executor> make_executor_for(const Path& folder, const PortableTask& task,
                                            ExecutorSettings& settings,
                                            const std::optional<Path>& archive,
                                            const Header& so_far,
                                            const std::function<void(const std::string&)>& say);

/// The executor that runs a task's jobs, and the toolchain that compiles for its GPU.
struct Target {
  Target(const PortableTask& task, std::unique_ptr<Executor> chosen)
      : executor(std::move(chosen)), toolchain(target_architecture(task, executor->gpu())) {}

  /// Throws InputError if this target's figures are not comparable with the campaign's in `header`.
  void require_comparable(const Header& header) const;

  std::unique_ptr<Executor> executor;
  Toolchain toolchain;
};

[[noreturn]] void refuse_change(const std::string& change);

}  // namespace tuner::harness
