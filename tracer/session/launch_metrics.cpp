// Step 3 of tracing a launch: counts and experiments, on a private copy of it.
#include <fmt/core.h>

#include "platform/timed_step.hpp"
#include "tracer/causes/suspects.hpp"
#include "tracer/diagnose/experiment_plan.hpp"
#include "tracer/metrics/scratch.hpp"
#include "tracer/records/unsampled_blocks.hpp"
#include "tracer/session/experimenter.hpp"
#include "tracer/session/full_maps.hpp"
#include "tracer/session/launch_tracer.hpp"

namespace tuner::tracer {
namespace {

/// Counting probes can make a kernel a hundred times slower.
constexpr std::chrono::milliseconds longest_counted_launch{100};
constexpr PrivateLaunch::Timeout counting_timeout{20};
constexpr PrivateLaunch::Timeout profiler_timeout{30};

/// Keeps the rows of the instructions that ran, and the source lines that they refer to.
void keep_counts(const std::vector<InstructionCounts>& counts, const SourceMap& source,
                 Metrics& metrics) {
  std::map<std::int32_t, std::int32_t> renumbered;
  for (const InstructionCounts& row : counts) {
    if (row.executions == 0) continue;
    metrics.instructions.push_back(row);
    if (row.line != InstructionCounts::no_line) renumbered[row.line] = 0;
  }
  for (auto& [before, after] : renumbered) {
    after = static_cast<std::int32_t>(metrics.lines.size());
    metrics.lines.push_back(source.lines.at(static_cast<std::size_t>(before)));
  }
  for (InstructionCounts& row : metrics.instructions) {
    if (row.line != InstructionCounts::no_line) row.line = renumbered.at(row.line);
  }
}

std::vector<Experiment> run_experiments(const Trace& trace,
                                        const std::vector<ExperimentRequest>& requests,
                                        const Experimenter& experimenter) {
  std::vector<Experiment> experiments;
  experiments.reserve(requests.size());
  for (const ExperimentRequest& request : requests) {
    experiments.push_back(plan_experiment(trace, request));
  }
  // Whoever asks for an experiment already has the findings, which would only use up its time.
  if (requests.empty()) experiments = plan_experiments(trace);
  for (Experiment& experiment : experiments) experimenter.run(experiment);
  return experiments;
}

/// The same layout, in the copy's sector maps, which are cleared before each use.
RingLayout in_scratch(const RingLayout& asked, ProbeKind kind, std::uint64_t scratch_address) {
  RingLayout rings =
      plan_rings(kind, asked.shape, scratch::total_bytes - scratch::read_map.offset_bytes);
  rings.sms = asked.sms;
  rings.blocks_on_sm = asked.blocks_on_sm;
  return rings.placed_in(scratch_address + scratch::read_map.offset_bytes);
}

/// Returns nothing if the overhead is not to be measured on the copy.
std::optional<Bytes> probe_for_copy(LaunchTracer& tracer, const Trace& trace, const Bytes& binary,
                                    const MetricsOptions& options, std::uint64_t scratch_address) {
  if (!options.rings) return std::nullopt;
  auto probed =
      tracer.add_probes(binary, trace.kernel,
                        in_scratch(*options.rings, trace.probes, scratch_address), options.source);
  auto* made = std::get_if<ProbedBinary>(&probed);
  return made != nullptr ? std::optional(std::move(made->binary)) : std::nullopt;
}

/// The program's own repeats run as the program does, so they are kept unless they are too noisy
/// to show half a percent.
void add_overhead(Trace& trace, const PairedTimes& times) {
  constexpr double small_error_percent = 0.25;
  const double error_percent = times.error_percent();
  if (!times.are_comparable() ||
      (trace.overhead_error_percent &&
       *trace.overhead_error_percent <= std::max(error_percent, small_error_percent))) {
    return;
  }
  trace.overhead_percent = times.overhead_percent();
  trace.overhead_error_percent = error_percent;
  trace.overhead_is_from_copy = true;
}

std::optional<Refusal> measure(LaunchTracer& tracer, Backend& backend, Trace& trace,
                               const Bytes& binary, PrivateLaunch& launch,
                               const MetricsOptions& options) {
  if (std::chrono::nanoseconds(trace.span_ns) > longest_counted_launch) {
    return Refusal{fmt::format("the launch takes over {} ms", longest_counted_launch.count())};
  }
  const auto asked = launch.facts();
  if (const auto* refusal = std::get_if<Refusal>(&asked)) return *refusal;
  const auto& facts = std::get<PrivateLaunch::Facts>(asked);
  const auto made =
      backend.rewriter(binary, trace.kernel, options.source,
                       {facts.scratch_address, trace.warps_per_block, facts.warps_to_hold});
  if (const auto* refusal = std::get_if<Refusal>(&made)) return *refusal;
  const Rewriter& rewriter = *std::get<std::unique_ptr<Rewriter>>(made);
  const auto probed = rewriter.with_counting_probes();
  if (const auto* refusal = std::get_if<Refusal>(&probed)) return *refusal;
  const auto& counting = std::get<CountingBinary>(probed);
  // This comes before the first launch, from which on other copies wait for the GPU.
  const auto with_probes = probe_for_copy(tracer, trace, binary, options, facts.scratch_address);

  const auto counted =
      launch.count(counting.binary, counting.counter_words, true, counting_timeout);
  if (const auto* refusal = std::get_if<Refusal>(&counted)) return *refusal;
  const auto& counters = std::get<PrivateLaunch::Counters>(counted);
  if (counters.words.size() != counting.counter_words) {
    return Refusal{"its counters were cut short"};
  }
  const std::vector<InstructionCounts> counts = counting.read(counters.words);
  // Every warp runs the first instruction once, which checks the probes on any target.
  const std::uint64_t warps = trace.blocks * trace.warps_per_block;
  if (counts.front().executions != warps) {
    return Refusal{
        fmt::format("the counting probes saw {} of {} warps", counts.front().executions, warps)};
  }

  const auto timed =
      launch.time(with_probes.value_or(binary), restoring_for(counts), counting_timeout);
  if (const auto* refusal = std::get_if<Refusal>(&timed)) return *refusal;
  const auto& times = std::get<PrivateLaunch::Times>(timed);
  if (with_probes) add_overhead(trace, {times.original_microseconds, times.microseconds});

  Metrics& metrics = trace.metrics.emplace();
  metrics.peaks = facts.peaks;
  metrics.occupancy = facts.occupancy;
  metrics.microseconds = median(times.original_microseconds);
  metrics.left_out = counting.left_out;
  metrics.touched = beyond_full_maps(counters.touched, counts, options.reachable);
  metrics.necessary = options.necessary;
  metrics.tensor_map_bytes = facts.tensor_maps.bytes;
  metrics.tma_row_bytes = facts.tensor_maps.row_bytes;
  keep_counts(counts, rewriter.source(), metrics);
  fit_sample_to_counts(trace);

  if (options.experiment_time > PrivateLaunch::Timeout::zero()) {
    const TimedStep step("experiments of one kernel");
    const Experimenter experimenter(rewriter, launch, counts, metrics.microseconds,
                                    options.experiment_time);
    metrics.experiments = run_experiments(trace, options.requests, experimenter);
  }
  if (may_miss_l2(Workload(trace))) {
    const auto dram = launch.dram_bytes(restoring_for(counts), profiler_timeout);
    if (const auto* bytes = std::get_if<DramBytes>(&dram)) metrics.dram = *bytes;
  }
  return std::nullopt;
}

}  // namespace

void LaunchTracer::add_metrics(Trace& trace, const Bytes& binary, PrivateLaunch& launch,
                               const MetricsOptions& options) {
  if (const auto refusal = measure(*this, backends_.of(binary), trace, binary, launch, options)) {
    trace.metrics_problem = refusal->reason;
  }
  if (!trace.metrics || retention_.listing || options.keeps_source_text) return;
  for (SourceText& line : trace.metrics->lines) line.text.clear();
}

}  // namespace tuner::tracer
