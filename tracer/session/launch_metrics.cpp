#include "tracer/session/launch_tracer.hpp"

namespace tuner::tracer {

void LaunchTracer::add_metrics(Trace& trace, const Bytes& binary, PrivateLaunch& launch,
                               const MetricsOptions& options) {
  const auto facts = launch.facts();
  const auto times = launch.time(binary, options.experiment_time);
  for (const Refusal* refusal : {std::get_if<Refusal>(&facts), std::get_if<Refusal>(&times)}) {
    if (refusal == nullptr) continue;
    trace.metrics_problem = refusal->reason;
    return;
  }
  Metrics& metrics = trace.metrics.emplace();
  metrics.peaks = std::get<PrivateLaunch::Facts>(facts).peaks;
  metrics.occupancy = std::get<PrivateLaunch::Facts>(facts).occupancy;
  metrics.microseconds = median(std::get<PrivateLaunch::Times>(times).original_microseconds);
  metrics.necessary = options.necessary;
}

}  // namespace tuner::tracer
