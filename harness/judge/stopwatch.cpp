#include "harness/judge/stopwatch.hpp"

#include <algorithm>
#include <thread>

namespace tuner::harness {
namespace {

using namespace std::chrono_literals;

/// Without a rest between calls the GPU throttles, and identical kernels differ by over 1%.
constexpr double rest_per_call = 4;
constexpr auto shortest_rest = 1ms;
constexpr auto longest_rest = 50ms;

constexpr auto first_load = 1s;
constexpr auto load_before_a_call = 25ms;

}  // namespace

Stopwatch::Stopwatch(JobContext& context)
    : context_(context),
      filler_("", 2 * context.gpu.device.l2_bytes / 8 * 8, 0, context.queue.stream()) {
  runtime().forbid_persisting_lines();
}

void Stopwatch::warm_up(CaseState& state, const Distribution& inputs) {
  Queue& queue = context_.queue;
  context_.set(state, *state.reference, inputs);
  reference_time_ = Microseconds(queue.microseconds_of(state.reference->work()));
  Microseconds slowest = reference_time_;
  for (const auto& candidate : state.candidates) {
    slowest = std::max(slowest, Microseconds(queue.microseconds_of(candidate->work())));
  }
  rest_ = std::clamp<Microseconds>(rest_per_call * slowest, shortest_rest, longest_rest);
  if (context_.job.method.load == Load::sustained) {
    apply_load(state, first_load);
    runtime().synchronize(queue.stream());
  }
}

/// The load always comes from the reference, since a candidate could idle in untimed calls.
void Stopwatch::apply_load(CaseState& state, Microseconds span) const {
  for (Microseconds queued{}; queued < span;
       queued += std::max<Microseconds>(reference_time_, 5us)) {
    state.reference->enqueue({});
  }
}

/// Writing the filler evicts the tensors from L2. Reading it back leaves only clean lines, so the
/// timed call pays for no write-back.
void Stopwatch::settle_l2(const CaseState& state) {
  filler_.set(0, context_.queue.stream());
  context_.check_kernels.hash(filler_, 0);
  if (context_.job.method.l2 == CacheState::cold) return;
  for (const DeviceTensor& input : state.workspace.inputs()) context_.check_kernels.hash(input, 0);
}

TimedCall Stopwatch::time(CaseState& state, Runnable& runnable, const Distribution& inputs) {
  const bool is_sustained = context_.job.method.load == Load::sustained;
  runtime().reset_persisting_lines();
  if (is_sustained) apply_load(state, load_before_a_call);
  context_.set(state, runnable, inputs);
  if (!is_sustained) {
    context_.queue.wait();
    std::this_thread::sleep_for(rest_);
  }
  Reading<double> clock;
  const double microseconds = context_.queue.microseconds_of(
      runnable.work(), [&] { settle_l2(state); },
      [&] { clock = context_.check_kernels.megahertz(); });
  return {microseconds, clock()};
}

}  // namespace tuner::harness
