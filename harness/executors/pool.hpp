#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "harness/executors/executor.hpp"

namespace tuner::harness {

/// Several executors with like GPUs, each given one job at a time. A job whose worker is lost goes
/// to another, and the one that failed is passed over for a while. So is a GPU that another process
/// uses.
class Pool : public Executor {
 public:
  struct Patience {
    int attempts = 1;  ///< For one job; at least one on each member.
    std::chrono::duration<double> pause{0};
  };

  Pool(std::vector<std::unique_ptr<Executor>> members, Patience patience);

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

  /// `failures` has this job's on each member.
  std::size_t take(const std::vector<int>& failures, const std::vector<int>& passed_over);
  void give_back(std::size_t member, bool is_suspect);

  std::vector<Member> members_;
  Patience patience_;
  std::mutex mutex_;
  std::condition_variable freed_;
};

}  // namespace tuner::harness
