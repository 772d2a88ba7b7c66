#include "harness/judge/trace_metrics.hpp"

#include <algorithm>

#include "harness/job/worker_protocol.hpp"

namespace tuner::harness {
namespace {

constexpr std::chrono::seconds experiment_time_of_side{3};

/// A task's `least_bytes` does not say which are read. The outputs are taken to be written whole.
tracer::TouchedBytes necessary_bytes(const Workspace& workspace) {
  tracer::TouchedBytes bytes{.read = workspace.input_bytes(),
                             .written = total_bytes(workspace.outputs(Side::candidate))};
  if (const auto least = workspace.problem().least_bytes) {
    const auto total = static_cast<std::uint64_t>(std::max(*least, 0.0));
    bytes.written = std::min(bytes.written, total);
    bytes.read = total - bytes.written;
  }
  return bytes;
}

/// Only a later launch can read what the call has written. A reference's temporaries are not known.
tracer::TouchedBytes reachable_bytes(const LaunchPlace& place) {
  const Workspace& workspace = place.state.workspace;
  std::uint64_t written = total_bytes(workspace.outputs(Side::candidate));
  for (const GuardedMemory& each : place.runnable.scratch()) written += each.bytes();
  const std::uint64_t read = workspace.input_bytes() + (place.index > 0 ? written : 0);
  return {.read = read, .written = written, .atomic = written};
}

}  // namespace

tracer::SpliceOptions source_options(const JobContext& context, Side side) {
  tracer::SpliceOptions options;
  if (side == Side::candidate) {
    options.reads_source = true;
    options.sources = context.recordings.at(0).recording.sources;
  }
  return options;
}

TraceMetrics::TraceMetrics(JobContext& context, tracer::LaunchTracer& tracer,
                           std::span<const LaunchPlace> places, std::span<ShapeTrace> traces)
    : context_(context), tracer_(tracer), places_(places), traces_(traces) {}

std::vector<std::size_t> TraceMetrics::experimented_on(Side side) const {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < places_.size(); ++index) {
    if (places_[index].runnable.side() != side) continue;
    if (indices.empty() || &places_[index].state == &places_[indices.front()].state) {
      indices.push_back(index);
    }
  }
  std::ranges::stable_sort(indices, std::greater(),
                           [&](std::size_t index) { return traces_[index].trace.span_ns; });
  return indices;
}

void TraceMetrics::add_metrics(std::size_t index, Seconds experiment_time) {
  const LaunchPlace& place = places_[index];
  const Side side = place.runnable.side();
  tracer::MetricsOptions options{.source = source_options(context_, side),
                                 .experiment_time = experiment_time,
                                 .reachable = reachable_bytes(place),
                                 .keeps_source_text = true};
  // Only a plug-in says how much of its tensors must be read.
  if (place.is_only_launch && is_there(worker_protocol::plugin_file)) {
    options.necessary = necessary_bytes(place.state.workspace);
  }
  if (side == Side::candidate && experiment_time > Seconds::zero()) {
    options.requests = context_.job.experiments;
  }
  tracer::Trace& trace = traces_[index].trace;
  auto earlier = std::exchange(trace.metrics, std::nullopt);
  trace.metrics_problem.clear();
  try {
    if (!metrics_) metrics_.emplace(context_.queue.stream());
    JobLaunch launch(context_, *metrics_, place);
    tracer_.add_metrics(trace, *place.launch.kernel.cubin, launch, options);
  } catch (const std::exception& error) {
    trace.metrics_problem = error.what();
  }
  if (!trace.metrics) trace.metrics = std::move(earlier);
  if (trace.metrics) trace.metrics_problem.clear();
}

void TraceMetrics::count() {
  const std::vector<std::size_t> first = experimented_on(Side::candidate);
  for (std::size_t index = 0; index < places_.size(); ++index) {
    if (first.empty() || index != first.front()) add_metrics(index, Seconds::zero());
  }
}

void TraceMetrics::experiment() {
  for (const Side side : {Side::candidate, Side::reference}) {
    const std::vector<std::size_t> indices = experimented_on(side);
    const auto weight_of = [&](std::size_t index) {
      return static_cast<double>(traces_[index].trace.span_ns) + 1;
    };
    double weight_left = 0;
    for (const std::size_t index : indices) weight_left += weight_of(index);
    const auto end = std::chrono::steady_clock::now() + experiment_time_of_side;
    for (const std::size_t index : indices) {
      const Seconds left = end - std::chrono::steady_clock::now();
      if (left <= Seconds::zero()) break;
      add_metrics(index, left * weight_of(index) / weight_left);
      weight_left -= weight_of(index);
    }
  }
}

}  // namespace tuner::harness
