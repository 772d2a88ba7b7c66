#pragma once

#include "harness/build/plugin.hpp"
#include "harness/executors/executor.hpp"
#include "harness/gpus/local_gpus.hpp"

namespace tuner::harness {

/// Starts new processes for every job, so that one candidate's fault cannot affect the next.
class LocalExecutor : public Executor {
 public:
  LocalExecutor(LocalGpu gpu, Plugin plugin) : gpu_(std::move(gpu)), plugin_(std::move(plugin)) {}

  const Gpu& gpu() const override { return gpu_.gpu; }
  std::optional<std::string> recording() const override { return std::nullopt; }
  bool is_shared() const override;
  Answer answer(const Job& job) override;

 private:
  Answer ask_worker(const Job& job, const std::optional<tracer::Chip>& chip) const;

  LocalGpu gpu_;
  Plugin plugin_;
};

}  // namespace tuner::harness
