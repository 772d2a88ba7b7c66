#pragma once

#include "harness/executors/executor.hpp"
#include "harness/executors/worker_driver.hpp"

namespace tuner::harness {

/// Uses new processes for every job, so that one candidate's fault cannot affect the next.
class LocalExecutor : public Executor {
 public:
  LocalExecutor(LocalGpu gpu, Plugin plugin, Toolchain toolchain)
      : gpu_(std::move(gpu)),
        plugin_(std::move(plugin)),
        driver_(plugin_, std::move(toolchain), gpu_) {}

  const Gpu& gpu() const override { return gpu_.gpu; }
  std::optional<std::string> recording() const override { return std::nullopt; }
  bool is_shared() const override;
  Answer answer(const Job& job) override;

 private:
  Answer judge(const Job& job, GpuAccess& access);
  Answer judge_seed(const Job& job, GpuAccess& access);
  Answer judge_sweep(const Job& job, GpuAccess& access);

  LocalGpu gpu_;
  Plugin plugin_;
  WorkerDriver driver_;
};

}  // namespace tuner::harness
