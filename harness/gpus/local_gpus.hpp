// What GPUs this machine has, and whether they work. A worker is asked each time.
#pragma once

#include <map>
#include <optional>

#include "harness/config/executor_file.hpp"
#include "harness/job/job.hpp"
#include "platform/process/process.hpp"
#include "tracer/chip/survey.hpp"

namespace tuner::harness {

/// The first visible GPU. Nothing if this machine has no driver of the vendor's at all; throws
/// Unavailable if it has one that does not work.
std::optional<Gpu> find_local_gpu(Vendor vendor = Vendor::nvidia);

/// Why this machine's GPU cannot sample stall reasons just now, if it cannot.
std::optional<std::string> find_sampling_problem();

struct LocalGpu {
  Gpu gpu;
  std::string selector;  ///< For CUDA_VISIBLE_DEVICES or its like; empty if it is the first anyway.
  Vendor vendor = Vendor::nvidia;

  /// For a process that is to use it. `library_folders` come before any others.
  std::map<std::string, std::string> environment(
      const std::vector<Path>& library_folders = {}) const;

  /// After a fault, only this tells a bad kernel from a bad machine. Throws Unavailable.
  void require_health() const;

  /// Throws Unavailable.
  tracer::Survey survey() const;
};

/// The visible GPUs that the settings ask for, free ones first if there are more. Those that are
/// unlike the first, or do not work, are left out. Empty, and throwing, as `find_local_gpu`.
std::vector<LocalGpu> find_local_gpus(Vendor vendor, const ExecutorSettings& settings);

/// "this machine has no NVIDIA driver".
std::string describe_absence(Vendor vendor);

/// Why a worker left no `expected` file in its folder, if it did not.
std::optional<std::string> find_outage(const Path& folder, const Completion& worker,
                                       const char* expected);

}  // namespace tuner::harness
