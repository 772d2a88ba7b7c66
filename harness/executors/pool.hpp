#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "harness/executors/executor.hpp"

namespace tuner::harness {

/// Spreads jobs over executors with equivalent GPUs, one job per member at a time. If a member
/// fails, its job moves to another, and the pool avoids that member for a while. It also avoids a
/// GPU that another process uses.
class Pool : public Executor {
 public:
  struct RetryPolicy {
    int attempts = 1;  ///< Attempts per job. Every member is tried at least once regardless.
    std::chrono::duration<double> pause{0};
  };

  Pool(std::vector<std::unique_ptr<Executor>> members, RetryPolicy retries);

  const Gpu& gpu() const override { return members_.front().executor->gpu(); }
  std::optional<std::string> recording() const override {
    return members_.front().executor->recording();
  }
  std::size_t capacity() const override { return members_.size(); }
  Answer answer(const Job& job) override;

 private:
  using Clock = std::chrono::steady_clock;

  struct Member {
    std::unique_ptr<Executor> executor;
    bool busy = false;
    Clock::time_point suspect_until{};
  };

  /// Waits for the best member and claims it. `failures` counts this job's failures per member.
  std::size_t take(const std::vector<int>& failures, const std::vector<int>& passed_over);
  void give_back(std::size_t member, bool is_suspect);

  std::vector<Member> members_;
  RetryPolicy retries_;
  std::mutex mutex_;
  std::condition_variable freed_;
};

}  // namespace tuner::harness
