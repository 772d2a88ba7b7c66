#pragma once

#include "harness/judge/job_context.hpp"
#include "tracer/runtime/metrics/burst_timer.hpp"
#include "tracer/runtime/metrics/measure_peaks.hpp"
#include "tracer/runtime/metrics/scratch_memory.hpp"

namespace tuner::harness {

/// What all launches of a job share for their metrics. As with JobContext, the process must exit
/// without destroying it.
struct MetricsContext {
  explicit MetricsContext(Stream stream) : timer(stream), scratch(stream) {}

  tracer::Peaks peaks = tracer::measure_peaks();
  tracer::BurstTimer timer;
  tracer::ScratchMemory scratch;
};

/// One of the launches of a candidate or a reference.
struct LaunchPlace {
  CaseState& state;
  Runnable& runnable;
  tracer::ObservedLaunch launch;
  std::size_t index = 0;  ///< Its position among the runnable's launches.
  bool is_only_launch = false;
};

/// Runs a launch as part of its runnable, so that all that it depends on comes before it. This
/// leaves nonsense in the workspace, so nothing may be judged afterwards.
class JobLaunch : public tracer::PrivateLaunch {
 public:
  JobLaunch(JobContext& context, MetricsContext& metrics, const LaunchPlace& place)
      : context_(context), metrics_(metrics), place_(place) {}

  std::variant<Facts, tracer::Refusal> facts() override;
  std::variant<Counters, tracer::Refusal> count(const Bytes& binary, std::size_t words,
                                                bool with_maps, Timeout timeout) override;
  std::variant<Times, tracer::Refusal> time(const Bytes& binary, Restoring restoring,
                                            Timeout timeout) override;
  std::variant<tracer::DramBytes, tracer::Refusal> dram_bytes(Restoring /*restoring*/,
                                                              Timeout /*timeout*/) override {
    return tracer::Refusal{"a job leaves the GPU's counters to the PC sampler"};
  }

 private:
  Runtime::Function load(const Bytes& binary) const;
  void restore() const { context_.set_for_tracing(place_.state, place_.runnable); }

  JobContext& context_;
  MetricsContext& metrics_;
  const LaunchPlace& place_;
};

}  // namespace tuner::harness
