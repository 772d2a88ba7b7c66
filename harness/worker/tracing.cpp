#include "harness/worker/tracing.hpp"

#include <fmt/core.h>

#include "harness/jobs/statistics.hpp"
#include "platform/errors.hpp"
#include "tracer/binary/code_object.hpp"
#include "tracer/runtime/watcher.hpp"

namespace tuner::harness {
namespace {

using tracer::Refusal;

}  // namespace

Tracing::Tracing(const Job& job, const Tools& tools, Answer& answer)
    : job_(job),
      answer_(answer),
      traces_entrant_(job.trace_entrant && job.tracer.makes_traces()),
      splicer_(tools.nvdisasm),
      recompiler_(tools.ptxas, tools.nvdisasm) {
  if (job.tracer.kind != TracerChoice::Kind::splice) return;
  if (tracer::amd::is_code_object(job.entrants.at(0).cubin)) {
    if (job.trace_reference) {
      answer.tracing_problems.emplace_back(
          "on AMD's GPUs, only `tuner trace` can trace a reference");
    }
    return;
  }
  if (job.trace_entrant) {
    const tracer::Cubin cubin(job.entrants.at(0).cubin);
    splicer_.expect(cubin, cubin.kernels());
  }
  try {
    if (job.trace_reference) interceptor_ = std::make_unique<tracer::Interceptor>();
  } catch (const Unavailable& error) {
    answer.tracing_problems.push_back(fmt::format("the reference is not traced: {}", error.what()));
  }
}

std::variant<tracer::Trace, Refusal> Tracing::trace_launch(Stage& stage, Arena& arena,
                                                           Contender& contender,
                                                           const tracer::ObservedLaunch& launch,
                                                           std::size_t index) {
  const tracer::LoadedKernel& kernel = launch.kernel;
  if (!kernel.cubin) return Refusal{"no single binary can be tied to the launch"};
  const tracer::RingLayout rings = runtime().lay_out_rings(launch);
  tracer::SpliceOptions options{.warps_to_hold = runtime().warps_to_hold(launch)};
  if (contender.side() == Side::entrant) {
    options.reads_source = true;
    options.sources[candidate_file] = job_.entrants.front().source;
  }
  const auto result = job_.tracer.kind == TracerChoice::Kind::ptx
                          ? without_plan(recompiler_.probe(job_.entrants.front().ptx, *kernel.cubin,
                                                           kernel.name, rings, options))
                          : splicer_.probe(*kernel.cubin, kernel.name, rings, options);
  if (const auto* refusal = std::get_if<Refusal>(&result)) return *refusal;
  const auto& probed_kernel = std::get<tracer::ProbedBinary>(result);

  Queue& queue = stage.queue;
  const Runtime::Twin twin = runtime().load_twin(launch, probed_kernel.binary, queue.stream());
  const Work original = contender.work();
  const Work probed = contender.work({index, twin.function});

  const bool identical = arena.workspace.same_outputs(contender.side(), original, probed);
  const std::vector<Samples> times = queue.time_bursts({original, probed}, job_.rounds);
  runtime().clear_rings(rings, queue.stream());
  probed();
  queue.wait();
  tracer::Trace trace =
      tracer::harvest(probed_kernel, rings,
                      {.read = std::bind_front(&Runtime::read_rings, &runtime()),
                       .parameters = {},
                       .sm_count = stage.gpu.device.sm_count,
                       .tick_ns = runtime().tick_ns()},
                      job_.depth == Depth::full ? tracer::ample_keeping : tracer::Keeping());
  if (trace.records == 0) return Refusal{"its probes never ran"};
  trace.occupancy_lost_percent = twin.occupancy_lost_percent.value_or(trace.occupancy_lost_percent);
  trace.gpu = stage.gpu.name;
  trace.output_identical = identical;
  trace.overhead_percent = 100 * (median_ratio(times[1], times[0]) - 1);
  trace.microseconds = median(times[0]);
  return trace;
}

void Tracing::trace(Stage& stage, Arena& arena, Contender& contender) {
  const std::string& shape = arena.subject.label;
  const bool of_reference = contender.side() == Side::reference;
  const std::vector<tracer::ObservedLaunch> launches = contender.launches();
  for (std::size_t index = 0; index < launches.size(); ++index) {
    auto result = trace_launch(stage, arena, contender, launches[index], index);
    if (const auto* refusal = std::get_if<Refusal>(&result)) {
      answer_.tracing_problems.push_back(fmt::format("{}: {} is not traced: {}", shape,
                                                     launches[index].kernel.name, refusal->reason));
      continue;
    }
    auto& trace = std::get<tracer::Trace>(result);
    if (launches.size() > 1) trace.microseconds.reset();  // That time is of all launches together.
    if (!of_reference && probed_kernels_.insert(trace.kernel).second) {
      answer_.sites_spliced += trace.sites;
    }
    answer_.traces.push_back({shape, of_reference, std::move(trace)});
    traced_.push_back(&contender);
  }
  if (launches.empty()) {
    answer_.tracing_problems.push_back(shape + ": the reference launches no kernel to trace");
  }
}

void Tracing::sample_stalls(Queue& queue) {
  std::optional<std::string> problem;
  for (std::size_t index = 0; index < traced_.size(); ++index) {
    tracer::Trace& trace = answer_.traces[index].trace;
    if (!trace.amd_target.empty()) {
      trace.sampling.problem = tracer::amd::unsampled_notice;
      continue;
    }
    if (std::chrono::nanoseconds(trace.span_ns) > tracer::PcSampler::longest_launch) {
      trace.sampling.problem = tracer::PcSampler::too_long;
      continue;
    }
    try {
      if (problem) throw Unavailable(*problem);
      if (!sampler_) {
        sampler_ =
            std::make_unique<tracer::PcSampler>(SharedLibrary(tracer::Watcher::cupti_name()));
      }
      sampler_->start();
      traced_[index]->enqueue({});
      queue.wait();
      trace.sampling = sampler_->stop(trace.kernel);
    } catch (const Unavailable& error) {
      problem = trace.sampling.problem = error.what();
    }
  }
}

void Tracing::trace_all(Stage& stage, const std::function<void()>& save) {
  if (!traces_entrant_ && !interceptor_) return;
  answer_.tracing_problems.emplace_back("the worker died while tracing");
  save();
  answer_.tracing_problems.pop_back();
  std::string shape;
  try {
    for (Arena& arena : stage.arenas) {
      if (!arena.subject.scored) continue;
      shape = arena.subject.label + ": ";
      if (traces_entrant_) trace(stage, arena, *arena.entrants.front());
      if (interceptor_) trace(stage, arena, *arena.reference);
    }
    // Samples name offsets in the original, which a recompiled kernel does not share.
    if (job_.depth != Depth::brief && job_.tracer.kind == TracerChoice::Kind::splice) {
      save();
      sample_stalls(stage.queue);
    }
  } catch (const std::runtime_error& error) {
    answer_.tracing_problems.push_back(fmt::format("{}tracing failed: {}", shape, error.what()));
  }
}

}  // namespace tuner::harness
