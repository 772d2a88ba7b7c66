// The hardware PC sampler, which reports why warps stall. It needs access to the GPU's performance
// counters, which many rented machines withhold.
#pragma once

#include <cupti_pcsampling.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "platform/process/shared_library.hpp"
#include "platform/storage/machine_lock.hpp"
#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Samples the current context. Create one per context, and use it for all launches there.
///
/// When CUPTI fails to get the counters, it also stops calling its subscriber. So a process that
/// still has launches to watch should create a sampler only after another process has tried.
class PcSampler {
 public:
  /// The samples of a longer launch could overflow the hardware buffer.
  static constexpr std::chrono::milliseconds longest_launch{50};
  static constexpr const char* too_long = "a launch of over 50 ms is not sampled";

  /// The constructor and `start` throw Unavailable with a short reason.
  explicit PcSampler(const SharedLibrary& cupti);
  PcSampler(const PcSampler&) = delete;
  PcSampler& operator=(const PcSampler&) = delete;
  ~PcSampler();

  void start();

  /// Call once the kernel has ended.
  Sampling stop(const std::string& kernel);

 private:
  template <class Parameters>
  CUptiResult call(const char* function, Parameters parameters = {}) const;

  void read_reason_names();
  void configure();
  /// Adds the kernel's samples to `counts_`. Returns whether CUPTI delivered any, for any kernel.
  bool take_counts(const std::string& kernel);

  SharedLibrary cupti_;
  CUcontext context_;
  MachineLock lock_;
  std::uint64_t hidden_samples_ = 0;
  std::map<std::uint32_t, std::string> reasons_;  ///< By CUPTI's index.
  std::vector<CUpti_PCSamplingStallReason> reason_storage_;
  std::vector<CUpti_PCSamplingPCData> instruction_storage_;
  CUpti_PCSamplingData data_{};
  std::map<std::pair<std::uint32_t, std::string>, std::uint64_t> counts_;
};

}  // namespace tuner::tracer
