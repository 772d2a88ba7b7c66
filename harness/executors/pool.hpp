#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "harness/executors/executor.hpp"
#include "harness/executors/shared_gpus.hpp"

namespace tuner::harness {

/// Spreads jobs over executors with equivalent GPUs, up to each one's capacity. If a member
/// fails, its job moves to another, and the pool avoids that member for a while. It also avoids a
/// GPU that another process uses.
class Pool : public Executor {
 public:
  struct RetryPolicy {
    int attempts = 1;  ///< Attempts per job. Every member is tried at least once regardless.
    std::chrono::duration<double> pause{0};
  };

  /// Pools with one `occupancy` must list their GPUs in one order.
  Pool(std::vector<std::unique_ptr<Executor>> members, std::shared_ptr<GpuOccupancy> occupancy,
       RetryPolicy retries)
      : members_(std::move(members)), occupancy_(std::move(occupancy)), retries_(retries) {}

  const Gpu& gpu() const override { return members_.front()->gpu(); }
  std::optional<std::string> recording() const override { return members_.front()->recording(); }
  std::size_t capacity() const override { return members_.size() * members_.front()->capacity(); }
  Answer answer(const Job& job) override;

 private:
  using Clock = std::chrono::steady_clock;

  /// Waits for the best member and claims it. `failures` counts this job's failures per member.
  std::size_t take(const std::vector<int>& failures, const std::vector<int>& passed_over);
  void give_back(std::size_t member, bool is_suspect);

  std::vector<std::unique_ptr<Executor>> members_;
  std::shared_ptr<GpuOccupancy> occupancy_;
  RetryPolicy retries_;
};

}  // namespace tuner::harness
