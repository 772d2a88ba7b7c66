#pragma once

#include <atomic>

#include "harness/executors/executor.hpp"

namespace tuner::harness {

/// One run's view of the executor that the whole study shares. Jobs keep their own ids, so no run
/// can get another's answer. Only the study calls `tidy_up`, since it knows the jobs of all runs.
class StudyExecutor : public Executor {
 public:
  StudyExecutor(Executor& shared, std::string study) : shared_(shared), study_(std::move(study)) {}

  const Gpu& gpu() const override { return shared_.gpu(); }
  std::optional<std::string> recording() const override { return shared_.recording(); }
  std::size_t capacity() const override { return shared_.capacity(); }

  std::optional<std::string> defer(const Job& job) override {
    auto instructions = shared_.defer(with_shared_memos(job));
    if (instructions) ++waiting_jobs_;
    return instructions;
  }

  Answer answer(const Job& job) override { return shared_.answer(with_shared_memos(job)); }

  int waiting_jobs() const { return waiting_jobs_; }

 private:
  Job with_shared_memos(Job job) const {
    job.campaign = study_;
    return job;
  }

  Executor& shared_;
  std::string study_;
  std::atomic<int> waiting_jobs_ = 0;
};

}  // namespace tuner::harness
