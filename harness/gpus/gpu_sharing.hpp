// Asks NVML whether another process uses a GPU. Timings on a shared GPU cannot confirm a result.
#pragma once

#include <future>
#include <stop_token>

#include "harness/gpus/gpu_turns.hpp"
#include "harness/job/job.hpp"

namespace tuner::harness {

/// Call this only while none of our jobs runs on the GPU. Returns false if NVML cannot tell.
bool is_in_use(const Gpu& gpu);

/// Watches a GPU from before a job's first process starts until its last has ended. Processes are
/// counted rather than identified, since in a container NVML may report the host's process ids.
class SharingMonitor {
 public:
  explicit SharingMonitor(const Gpu& gpu) : SharingMonitor(gpu, {0, is_in_use(gpu)}) {}
  /// Watches for one turn only.
  SharingMonitor(const Gpu& gpu, GpuAccess::Others others) : gpu_(gpu), others_(others) {}
  SharingMonitor(const SharingMonitor&) = delete;
  SharingMonitor& operator=(const SharingMonitor&) = delete;
  ~SharingMonitor() { stop_.request_stop(); }

  /// From here on, the worker is the job's only process on the GPU.
  void watch_worker();

  /// `watch_worker` must have been called.
  Sharing finish();

 private:
  const Gpu& gpu_;
  GpuAccess::Others others_;
  std::stop_source stop_;
  std::future<Sharing> during_;
};

}  // namespace tuner::harness
