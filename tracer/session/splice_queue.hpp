// Splices kernels side by side, while the program that asked for them goes on.
#pragma once

#include <future>
#include <semaphore>

#include "tracer/session/launch_tracer.hpp"

namespace tuner::tracer {

struct HashedBinary {
  Bytes bytes;
  std::string sha256;
};

/// Any thread may use it.
class SpliceQueue {
 public:
  using Result = std::variant<ProbedBinary, Refusal>;

  struct Job {
    std::shared_ptr<const HashedBinary> binary;
    std::string kernel;
    RingLayout rings;
    SpliceOptions options;
  };

  explicit SpliceQueue(LaunchTracer& tracer);
  SpliceQueue(const SpliceQueue&) = delete;
  SpliceQueue& operator=(const SpliceQueue&) = delete;
  /// Drops the jobs that have not started, and waits for the others.
  ~SpliceQueue();

  /// Splices on the calling thread, ahead of the queue. It is quick once the kernel is planned.
  Result splice(const Job& job);

  /// The job starts once a core is free.
  std::shared_future<Result> start(Job job);

 private:
  LaunchTracer& tracer_;
  std::counting_semaphore<> free_cores_;
  std::atomic<bool> is_closing_ = false;
  std::mutex amd_mutex_;  ///< That back end serves one thread at a time.
  std::mutex mutex_;
  std::vector<std::shared_future<Result>> started_;
};

}  // namespace tuner::tracer
