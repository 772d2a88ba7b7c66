#pragma once

#include <mutex>

#include "harness/executors/local_executor.hpp"

namespace tuner::harness {

/// Runs several jobs at once on one GPU, which must have `turns`.
class OverlappingExecutor : public Executor {
 public:
  OverlappingExecutor(LocalGpu gpu, Plugin plugin, Toolchain toolchain, std::size_t jobs)
      : gpu_(std::move(gpu)),
        plugin_(std::move(plugin)),
        toolchain_(std::move(toolchain)),
        jobs_(jobs) {}

  const Gpu& gpu() const override { return gpu_.gpu; }
  std::optional<std::string> recording() const override { return std::nullopt; }
  std::size_t capacity() const override { return jobs_; }
  Answer answer(const Job& job) override;

 private:
  std::unique_ptr<LocalExecutor> take_idle();

  LocalGpu gpu_;
  Plugin plugin_;
  Toolchain toolchain_;
  std::size_t jobs_;
  std::mutex mutex_;
  /// They are kept for their recordings, which later jobs use again.
  std::vector<std::unique_ptr<LocalExecutor>> idle_;
};

}  // namespace tuner::harness
