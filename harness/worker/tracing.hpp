#pragma once

#include <set>
#include <variant>

#include "harness/worker/stage.hpp"
#include "tracer/ptx/recompiler.hpp"
#include "tracer/runtime/pc_sampler.hpp"
#include "tracer/splice/splicer.hpp"

namespace tuner::harness {

/// Those that the job's tracer does not need may be anything.
struct Tools {
  Path nvdisasm;
  Path ptxas;
};

/// Traces the launches that a job asks for, and measures how far each trace can be trusted.
class Tracing {
 public:
  /// Before the GPU is opened. Traces and problems go into `answer`.
  Tracing(const Job& job, const Tools& tools, Answer& answer);

  /// Null unless the reference is traced.
  tracer::Interceptor* interceptor() const { return interceptor_.get(); }

  /// `save` is called whenever the answer is as it should stand if the process dies.
  void trace_all(Stage& stage, const std::function<void()>& save);

 private:
  void trace(Stage& stage, Arena& arena, Contender& contender);

  /// `launch` is number `index` of the contender's launches.
  std::variant<tracer::Trace, tracer::Refusal> trace_launch(Stage& stage, Arena& arena,
                                                            Contender& contender,
                                                            const tracer::ObservedLaunch& launch,
                                                            std::size_t index);

  /// Last of all, since a failure here ends the interceptor's work.
  void sample_stalls(Queue& queue);

  const Job& job_;
  Answer& answer_;
  bool traces_entrant_;
  tracer::Splicer splicer_;
  tracer::Recompiler recompiler_;
  std::unique_ptr<tracer::Interceptor> interceptor_;
  std::unique_ptr<tracer::PcSampler> sampler_;
  std::vector<Contender*> traced_;  ///< One for each of the answer's traces.
  std::set<std::string> probed_kernels_;
};

}  // namespace tuner::harness
