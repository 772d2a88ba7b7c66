// Whether another process uses a GPU, by NVML. Times taken beside one confirm nothing.
#pragma once

#include <cstddef>
#include <future>
#include <stop_token>

#include "harness/job/job.hpp"

namespace tuner::harness {

/// Call it while no job of ours runs there. False where NVML cannot tell.
bool is_in_use(const Gpu& gpu);

/// Watches a GPU from before a job's first process starts until its last has ended.
class SharingMonitor {
 public:
  /// `own_processes` is how many the job opens on the GPU at a time. They are counted and not
  /// identified, since in a container NVML may give the host's process ids.
  SharingMonitor(const Gpu& gpu, std::size_t own_processes);
  SharingMonitor(const SharingMonitor&) = delete;
  SharingMonitor& operator=(const SharingMonitor&) = delete;
  ~SharingMonitor() { stop_.request_stop(); }

  Sharing finish();

 private:
  const Gpu& gpu_;
  bool was_in_use_;
  std::stop_source stop_;
  std::future<Sharing> during_;
};

}  // namespace tuner::harness
