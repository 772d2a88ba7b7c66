#include "harness/worker/tracing.hpp"

#include "harness/jobs/statistics.hpp"
#include "platform/hash.hpp"

namespace tuner::harness {
namespace {

/// The longest shipped launch writes about 200 MB, and its busiest warps three times their share.
constexpr std::size_t record_buffer_bytes = std::size_t{1} << 30;

}  // namespace

Tracing::Tracing(tracer::Splicer& splicer, Queue& queue, std::uint32_t sm_count, int rounds)
    : splicer_(splicer),
      queue_(queue),
      sm_count_(sm_count),
      rounds_(rounds),
      buffer_(record_buffer_bytes) {}

std::variant<tracer::Trace, tracer::Refusal> Tracing::trace(Contender& contender,
                                                            Workspace& workspace,
                                                            const tracer::ObservedLaunch& launch,
                                                            std::size_t index) {
  using tracer::Refusal;
  if (!launch.cubin) return Refusal{"no single binary could be tied to the launch"};
  const auto rings = buffer_.lay_out(launch.blocks, launch.threads_per_block);
  if (!rings) return Refusal{"it has too many warps for the record buffer"};
  const auto result = splicer_.splice(*launch.cubin, launch.kernel, *rings);
  if (const auto* refusal = std::get_if<Refusal>(&result)) return *refusal;
  const auto& [plan, spliced] = std::get<tracer::ProbedKernel>(result);

  CUfunction twin = tracer::Module(spliced.cubin).function(launch.kernel);
  tracer::allow_shared_bytes(twin, launch.shared_bytes);
  const Work original = contender.work();
  const Work probed = contender.work({index, twin});

  const bool identical = workspace.same_outputs(original, probed);
  const std::vector<Samples> times = queue_.time_interleaved({original, probed}, rounds_);
  tracer::RecordBuffer::clear(*rings, queue_.stream());
  probed();
  queue_.wait();
  tracer::Summariser summariser(plan.table, *rings, sm_count_);
  buffer_.read(*rings, summariser);

  tracer::Trace trace = summariser.finish();
  if (trace.records == 0) return Refusal{"its probes never ran"};
  trace.kernel = launch.kernel;
  trace.binary_sha256 = sha256(*launch.cubin);
  trace.preserved_percent = spliced.preserved_percent;
  trace.registers_added = plan.registers_added;
  trace.output_identical = identical;
  trace.overhead_percent = 100 * (median_ratio(times[1], times[0]) - 1);
  trace.microseconds = median(times[0]);
  return trace;
}

}  // namespace tuner::harness
