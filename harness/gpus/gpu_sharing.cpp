#include "harness/gpus/gpu_sharing.hpp"

#include <thread>
#include <utility>

#include "harness/machine/nvml.hpp"

namespace tuner::harness {
namespace {

constexpr std::chrono::milliseconds sampling_interval{50};
/// The driver can list a process, and its memory, for a moment after it has ended.
constexpr int samples_to_settle = 10;

/// NVML does not list another container's processes, but it counts their memory. Any CUDA context
/// takes more than this.
constexpr std::uint64_t least_context_bytes = std::uint64_t{100} << 20;

bool shows_a_process(const GpuUse& use) {
  return use.compute_processes > 0 ||
         (use.graphics_processes == 0 && use.memory_bytes >= least_context_bytes);
}

bool shows_more_than(const GpuUse& use, int processes) {
  return std::cmp_greater(use.compute_processes, processes);
}

Sharing watch(const Gpu& gpu, int own_processes, const std::stop_token& stop) {
  for (;; std::this_thread::sleep_for(sampling_interval)) {
    const std::optional<GpuUse> use = read_gpu_use(gpu.card);
    if (!use) return Sharing::unknown;
    if (shows_more_than(*use, own_processes)) return Sharing::shared;
    if (stop.stop_requested()) return Sharing::alone;
  }
}

}  // namespace

bool is_in_use(const Gpu& gpu) {
  for (int sample = 1;; ++sample) {
    const std::optional<GpuUse> use = read_gpu_use(gpu.card);
    if (!use || !shows_a_process(*use)) return false;
    if (sample == samples_to_settle) return true;
    std::this_thread::sleep_for(sampling_interval);
  }
}

void SharingMonitor::watch_worker() {
  const int own_processes = 1 + others_.waiting_processes;
  for (int sample = 1; sample < samples_to_settle && !others_.was_in_use; ++sample) {
    const std::optional<GpuUse> use = read_gpu_use(gpu_.card);
    if (!use || !shows_more_than(*use, own_processes)) break;
    std::this_thread::sleep_for(sampling_interval);
  }
  during_ = std::async(std::launch::async, watch, gpu_, own_processes, stop_.get_token());
}

Sharing SharingMonitor::finish() {
  stop_.request_stop();
  const Sharing during = during_.get();
  return others_.was_in_use || (others_.waiting_processes == 0 && is_in_use(gpu_)) ? Sharing::shared
                                                                                   : during;
}

}  // namespace tuner::harness
