#pragma once

#include <set>
#include <variant>

#include "harness/judge/job_context.hpp"
#include "tracer/runtime/cuda/pc_sampler.hpp"
#include "tracer/session/launch_tracer.hpp"

namespace tuner::harness {

/// Traces the launches that a job asks for, and measures how far each trace can be trusted.
class Tracing {
 public:
  /// Must be constructed before the GPU is opened. Traces and problems go into `answer`.
  Tracing(const Job& job, const tracer::Tools& tools, Answer& answer);

  /// Null unless the reference is traced.
  tracer::Interceptor* interceptor() const { return interceptor_.get(); }

  /// Calls `save` whenever the answer holds what should be reported if the process dies next.
  void trace_all(JobContext& context, const std::function<void()>& save);

 private:
  void trace(JobContext& context, CaseState& state, Runnable& runnable);

  /// `index` is the position of `launch` among the runnable's launches.
  std::variant<tracer::Trace, tracer::Refusal> trace_launch(JobContext& context, CaseState& state,
                                                            Runnable& runnable,
                                                            const tracer::ObservedLaunch& launch,
                                                            std::size_t index);

  /// Must run last: if PC sampling fails, CUPTI stops calling the interceptor.
  void sample_stalls(Queue& queue);

  const Job& job_;
  Answer& answer_;
  bool traces_candidate_;
  tracer::LaunchTracer tracer_;
  std::unique_ptr<tracer::Interceptor> interceptor_;
  std::unique_ptr<tracer::PcSampler> sampler_;
  std::vector<Runnable*> traced_;  ///< One for each of the answer's traces.
  std::set<std::string> probed_kernels_;
};

}  // namespace tuner::harness
