#pragma once

#include <mutex>

#include "harness/executors/executor.hpp"
#include "harness/gpus/local_gpus.hpp"

namespace tuner::harness {

/// Runs several jobs at once on one GPU, which must have `turns`. A job that runs out of memory
/// beside the others is run again alone.
class OverlappingExecutor : public Executor {
 public:
  /// Makes an executor that runs one job at a time on that GPU.
  using MakeExecutor = std::function<std::unique_ptr<Executor>(const LocalGpu&)>;

  OverlappingExecutor(LocalGpu gpu, std::size_t jobs, MakeExecutor make_executor)
      : gpu_(std::move(gpu)), jobs_(jobs), make_executor_(std::move(make_executor)) {}

  const Gpu& gpu() const override { return gpu_.gpu; }
  std::optional<std::string> recording() const override { return std::nullopt; }
  std::size_t capacity() const override { return jobs_; }
  Answer answer(const Job& job) override;

 private:
  std::unique_ptr<Executor> take_idle();
  /// Returns nullopt if the GPU's memory ran out.
  std::optional<Answer> answer_beside_others(const Job& job);

  LocalGpu gpu_;
  std::size_t jobs_;
  MakeExecutor make_executor_;
  std::mutex mutex_;
  /// They are kept for their recordings, which later jobs use again.
  std::vector<std::unique_ptr<Executor>> idle_;
};

}  // namespace tuner::harness
