#include "tracer/session/launch_tracer.hpp"

#include <algorithm>
#include <cmath>

namespace tuner::tracer {
namespace {

SpliceOptions with_occupancy(SpliceOptions options, const RingLayout& rings) {
  if (rings.sms == 0) return options;
  const std::uint64_t blocks_each = (rings.shape.blocks() + rings.sms - 1) / rings.sms;
  const auto resident =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(blocks_each, rings.blocks_on_sm));
  options.resident_warps = resident * rings.shape.warps_per_block();
  return options;
}

}  // namespace

std::variant<ProbedBinary, Refusal> LaunchTracer::add_probes(const Bytes& binary,
                                                             const std::string& kernel,
                                                             const RingLayout& rings,
                                                             const SpliceOptions& options,
                                                             const std::string& ptx) {
  if (!ptx.empty()) return to_probed_binary(recompiler_.probe(ptx, binary, kernel, rings, options));
  return backends_.of(binary).splice(binary, binary, kernel, rings, with_occupancy(options, rings));
}

std::variant<Trace, Refusal> LaunchTracer::read_trace(const ProbedBinary& probed,
                                                      const RecordSource& source,
                                                      const LaunchOutcome& outcome) const {
  Trace trace;
  try {
    trace = read_records(probed, source, retention_);
  } catch (const std::runtime_error& error) {
    return Refusal{error.what()};
  }
  if (trace.records == 0 && outcome.ending == Ending::finished) {
    return Refusal{"its probes never ran"};
  }
  trace.gpu = outcome.gpu;
  trace.ending = outcome.ending;
  trace.overlap_lost = outcome.overlap_lost;
  trace.occupancy_lost_percent =
      outcome.occupancy_lost_percent.value_or(trace.occupancy_lost_percent);
  return trace;
}

bool PairedTimes::are_comparable() const {
  constexpr std::size_t fewest_pairs = 3;
  constexpr double widest_spread = 0.05;
  return plain_microseconds.size() >= fewest_pairs &&
         median_deviation(plain_microseconds) < widest_spread * median(plain_microseconds) &&
         median_deviation(ratios(probed_microseconds, plain_microseconds)) <= widest_spread;
}

double PairedTimes::overhead_percent() const {
  return 100 * (median_ratio(probed_microseconds, plain_microseconds) - 1);
}

double PairedTimes::error_percent() const {
  // For normal noise, the median's standard error is 1.858 * median absolute deviation / sqrt(n).
  constexpr double deviations = 1.858;
  const Samples paired = ratios(probed_microseconds, plain_microseconds);
  return 100 * deviations * median_deviation(paired) /
         std::sqrt(static_cast<double>(paired.size()));
}

void PairedTimes::add_to(Trace& trace) const {
  trace.overhead_percent = overhead_percent();
  trace.overhead_error_percent = error_percent();
  trace.microseconds = median(plain_microseconds);
}

}  // namespace tuner::tracer
