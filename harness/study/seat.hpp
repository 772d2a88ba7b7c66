#pragma once

#include <atomic>

#include "agent/bench.hpp"
#include "harness/jobs/executor.hpp"

namespace tuner::harness {

/// One run's place at the executor that a whole study shares. Its jobs keep their own ids, so no
/// run can get another's answer. Tidying up is left to the study, which knows all runs' jobs.
class Seat : public Executor {
 public:
  Seat(Executor& shared, std::string study) : shared_(shared), study_(std::move(study)) {}

  const Gpu& gpu() const override { return shared_.gpu(); }
  std::optional<std::string> recording() const override { return shared_.recording(); }
  std::size_t capacity() const override { return shared_.capacity(); }

  Answer answer(const Job& job) override {
    Job with_shared_memos = job;
    with_shared_memos.campaign = study_;
    try {
      return shared_.answer(with_shared_memos);
    } catch (const agent::Paused&) {
      ++waiting_jobs_;
      throw;
    }
  }

  int waiting_jobs() const { return waiting_jobs_; }

 private:
  Executor& shared_;
  std::string study_;
  std::atomic<int> waiting_jobs_ = 0;
};

}  // namespace tuner::harness
