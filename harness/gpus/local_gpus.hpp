// Finds this machine's GPUs and checks that they work. Each query starts a worker process.
#pragma once

#include <map>
#include <optional>

#include "harness/config/executor_file.hpp"
#include "harness/gpus/gpu_turns.hpp"
#include "harness/job/job.hpp"
#include "platform/process/process.hpp"
#include "tracer/chip/survey.hpp"

namespace tuner::harness {

/// Returns the first visible GPU, or nullopt if the vendor's driver is not installed. Throws
/// Unavailable if the driver is installed but does not work.
std::optional<Gpu> find_local_gpu(Vendor vendor = Vendor::nvidia);

/// Returns why this machine's GPU cannot sample stall reasons at present, or nullopt if it can.
std::optional<std::string> find_sampling_problem();

struct LocalGpu {
  Gpu gpu;
  std::string selector;  ///< The value for CUDA_ or HIP_VISIBLE_DEVICES; empty for the first GPU.
  Vendor vendor = Vendor::nvidia;
  std::shared_ptr<GpuTurns> turns{};  ///< Null if it has one job at a time.

  /// Returns the environment for a process on this GPU. `library_folders` are searched first.
  std::map<std::string, std::string> environment(
      const std::vector<Path>& library_folders = {}) const;

  /// Throws Unavailable if the GPU is broken. This tells a faulty kernel from a faulty machine.
  void require_health() const;

  /// Throws Unavailable.
  tracer::Survey survey() const;
};

/// Returns the visible GPUs that the settings ask for, preferring idle ones. GPUs that differ from
/// the first, or do not work, are left out. Driver problems are treated as in `find_local_gpu`.
std::vector<LocalGpu> find_local_gpus(Vendor vendor, const ExecutorSettings& settings);

/// Returns a message such as "this machine has no NVIDIA driver".
std::string describe_absence(Vendor vendor);

/// Returns why the worker failed, or nullopt if it wrote `expected` and reported no outage.
std::optional<std::string> find_outage(const Path& folder, const Completion& worker,
                                       const char* expected);

}  // namespace tuner::harness
