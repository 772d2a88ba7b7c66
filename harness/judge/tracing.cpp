#include "harness/judge/tracing.hpp"

#include <fmt/core.h>

#include "harness/job/worker_protocol.hpp"
#include "platform/errors.hpp"
#include "tracer/amd/binary/code_object.hpp"
#include "tracer/runtime/cuda/watcher.hpp"

namespace tuner::harness {
namespace {

using tracer::Refusal;

/// Each launch is traced and measured in runs of all of them, so the time grows with the square.
constexpr std::size_t most_traced_launches = 16;

}  // namespace

Tracing::Tracing(const Job& job, const tracer::Tools& tools, Answer& answer)
    : job_(job),
      answer_(answer),
      traces_candidate_(job.trace_candidate && job.tracer.makes_traces() &&
                        job.candidates.at(0).language != Language::reference),
      tracer_(tools, job.depth == Depth::full ? tracer::full_retention : tracer::Retention()) {
  if (!job.tracer.splices()) return;
  if (tracer::amd::is_code_object(job.candidates.at(0).cubin)) {
    if (job.trace_reference) {
      answer.tracing_problems.emplace_back(
          "on AMD's GPUs, only `tuner trace` can trace a reference");
    }
    return;
  }
  try {
    if (job.trace_reference) interceptor_ = std::make_unique<tracer::Interceptor>();
  } catch (const Unavailable& error) {
    answer.tracing_problems.push_back(fmt::format("the reference is not traced: {}", error.what()));
  }
}

void Tracing::prefetch(const JobContext& context) {
  if (!traces_candidate_ || !job_.tracer.splices() || context.gpu.vendor() == Vendor::amd ||
      job_.candidates.at(0).may_call_libraries) {
    return;
  }
  for (const Runtime::Module& each : context.recordings.at(0).modules) {
    tracer_.prefetch(*each.binary);
  }
}

std::variant<tracer::Trace, Refusal> Tracing::trace_launch(JobContext& context,
                                                           const LaunchPlace& place) {
  const tracer::ObservedLaunch& launch = place.launch;
  Runnable& runnable = place.runnable;
  const tracer::LoadedKernel& kernel = launch.kernel;
  if (!kernel.cubin) return Refusal{"no single binary can be tied to the launch"};
  const tracer::RingLayout rings = runtime().lay_out_rings(launch);
  tracer::SpliceOptions options = source_options(context, runnable.side());
  options.warps_to_hold = runtime().warps_to_hold(launch);
  // Only a job for the tracer `ptx` carries PTX.
  if (job_.tracer.kind == TracerChoice::Kind::ptx && job_.candidates.front().ptx.empty()) {
    return Refusal{"the tracer ptx needs a candidate that is one CUDA file"};
  }
  const auto result =
      tracer_.add_probes(*kernel.cubin, kernel.name, rings, options, job_.candidates.front().ptx);
  if (const auto* refusal = std::get_if<Refusal>(&result)) return *refusal;
  const auto& probed_kernel = std::get<tracer::ProbedBinary>(result);

  Queue& queue = context.queue;
  const Runtime::ProbedFunction probed_function =
      runtime().load_probed(launch, probed_kernel.binary, options.warps_to_hold, queue.stream());
  const Work original = runnable.work();
  const Work probed = runnable.work({place.index, probed_function.function});

  const bool identical = place.state.workspace.same_outputs(
      runnable.side(), [&] { runnable.run(); },
      [&] { runnable.run({place.index, probed_function.function}); });
  const std::vector<Samples> times = queue.time_bursts({original, probed}, job_.rounds);
  runtime().clear_rings(probed_kernel.rings, queue.stream());
  probed();
  queue.wait();
  auto traced = tracer_.read_trace(
      probed_kernel,
      {.read = std::bind_front(&Runtime::read_rings, &runtime()),
       .parameters = {},
       .sm_count = context.gpu.device.sm_count,
       .tick_ns = runtime().tick_ns()},
      {.gpu = context.gpu.name, .occupancy_lost_percent = probed_function.occupancy_lost_percent});
  if (auto* trace = std::get_if<tracer::Trace>(&traced)) {
    trace->output_identical = identical;
    tracer::PairedTimes{times[0], times[1]}.add_to(*trace);
  }
  return traced;
}

void Tracing::trace(JobContext& context, CaseState& state, Runnable& runnable) {
  const std::string& shape = state.subject.label;
  const bool of_reference = runnable.side() == Side::reference;
  context.set_for_tracing(state, runnable);
  const std::vector<tracer::ObservedLaunch> launches = runnable.launches();
  if (runnable.needs_host() || launches.size() > most_traced_launches) {
    answer_.tracing_problems.push_back(fmt::format(
        "{}: the {} is not traced, as it {}", shape, of_reference ? "reference" : "candidate",
        runnable.needs_host() ? "waits for the GPU"
                              : fmt::format("has more than {} launches", most_traced_launches)));
    return;
  }
  for (std::size_t index = 0; index < launches.size(); ++index) {
    const LaunchPlace place{state, runnable, launches[index], index, launches.size() == 1};
    auto result = trace_launch(context, place);
    if (const auto* refusal = std::get_if<Refusal>(&result)) {
      answer_.tracing_problems.push_back(fmt::format("{}: {} is not traced: {}", shape,
                                                     launches[index].kernel.name, refusal->reason));
      continue;
    }
    auto& trace = std::get<tracer::Trace>(result);
    if (launches.size() > 1) trace.microseconds.reset();  // The time covers all launches together.
    if (!of_reference && probed_kernels_.insert(trace.kernel).second) {
      answer_.sites_spliced += trace.sites;
    }
    answer_.traces.push_back({shape, of_reference, std::move(trace)});
    traced_.push_back(place);
  }
  if (launches.empty()) {
    answer_.tracing_problems.push_back(shape + ": the reference launches no kernel to trace");
  }
}

tracer::Sampling Tracing::sample_launch(JobContext& context, const LaunchPlace& place) {
  const auto sample = [&](tracer::Substitute substitute) {
    context.set_for_tracing(place.state, place.runnable);
    context.queue.wait();
    sampler_->start();
    place.runnable.enqueue(substitute);
    context.queue.wait();
    return sampler_->stop(place.launch.kernel.name);
  };
  tracer::Sampling sampling = sample({});
  if (!sampling.counts.empty()) return sampling;
  // Once a graph has run while CUPTI had a subscriber, the sampler knows only the modules that are
  // loaded after it was enabled (measured with CUPTI 13.0). Short shapes are timed in graphs.
  const Runtime::ProbedFunction copy =
      runtime().load_probed(place.launch, *place.launch.kernel.cubin, 0, context.queue.stream());
  return sample({place.index, copy.function});
}

void Tracing::sample_stalls(JobContext& context) {
  std::optional<std::string> problem;
  if (is_there(worker_protocol::sampling_problem_file)) {
    problem = read_file(worker_protocol::sampling_problem_file);
  }
  for (std::size_t index = 0; index < traced_.size(); ++index) {
    tracer::Trace& trace = answer_.traces[index].trace;
    if (std::chrono::nanoseconds(trace.span_ns) > tracer::PcSampler::longest_launch) {
      trace.sampling.problem = tracer::PcSampler::too_long;
      continue;
    }
    try {
      if (problem) throw Unavailable(*problem);
      if (!sampler_) {
        sampler_ = std::make_unique<tracer::PcSampler>(tracer::Watcher::cupti_of_program());
      }
      trace.sampling = sample_launch(context, traced_[index]);
    } catch (const std::runtime_error& error) {
      if (runtime().has_sticky_error(context.queue.stream())) throw;
      problem = trace.sampling.problem = error.what();
    }
  }
  sampler_.reset();
}

void Tracing::measure(JobContext& context, const std::function<void()>& save) {
  if (context.gpu.vendor() == Vendor::amd) {
    for (ShapeTrace& each : answer_.traces) {
      each.trace.sampling.problem = tracer::amd::unsampled_notice;
    }
    return;
  }
  TraceMetrics& metrics = metrics_.emplace(context, tracer_, traced_, answer_.traces);
  save();
  metrics.count();
  save();
  if (metrics.can_use_gpu()) sample_stalls(context);
  save();
  metrics.experiment();
}

void Tracing::trace_all(JobContext& context, const std::function<void()>& save) {
  if (!traces_candidate_ && !interceptor_) return;
  answer_.tracing_problems.emplace_back(worker_protocol::died_while_tracing);
  save();
  answer_.tracing_problems.pop_back();
  std::string shape;
  try {
    for (CaseState& state : context.cases) {
      if (!state.subject.scored) continue;
      shape = state.subject.label + ": ";
      if (traces_candidate_) trace(context, state, *state.candidates.front());
      if (interceptor_) trace(context, state, *state.reference);
    }
    shape.clear();
    // Counts and samples hold offsets in the original binary, which a recompiled kernel lacks.
    if (job_.tracer.kind == TracerChoice::Kind::splice) measure(context, save);
  } catch (const std::runtime_error& error) {
    answer_.tracing_problems.push_back(fmt::format("{}tracing failed: {}", shape, error.what()));
  }
}

}  // namespace tuner::harness
