#include "harness/worker/stopwatch.hpp"

#include <algorithm>
#include <thread>

namespace tuner::harness {
namespace {

using namespace std::chrono_literals;

/// Back to back, the chip throttles, and two copies of one kernel differ by more than a percent.
constexpr double rest_per_call = 4;
constexpr auto shortest_rest = 1ms;
constexpr auto longest_rest = 50ms;

constexpr auto first_load = 1s;
constexpr auto load_before_a_call = 25ms;

}  // namespace

Stopwatch::Stopwatch(Stage& stage)
    : stage_(stage), filler_("", 2 * stage.gpu.device.l2_bytes / 8 * 8, 0, stage.queue.stream()) {
  runtime().forbid_persisting_lines();
}

void Stopwatch::warm_up(Arena& arena, const Distribution& inputs) {
  Queue& queue = stage_.queue;
  stage_.set(arena, *arena.reference, inputs);
  reference_time_ = Microseconds(queue.microseconds_of(arena.reference->work()));
  Microseconds slowest = reference_time_;
  for (const auto& entrant : arena.entrants) {
    slowest = std::max(slowest, Microseconds(queue.microseconds_of(entrant->work())));
  }
  rest_ = std::clamp<Microseconds>(rest_per_call * slowest, shortest_rest, longest_rest);
  if (stage_.job.method.load == Load::sustained) {
    load_the_chip(arena, first_load);
    runtime().synchronize(queue.stream());
  }
}

/// With the reference for either side: a candidate could idle in calls that are not timed.
void Stopwatch::load_the_chip(Arena& arena, Microseconds span) const {
  for (Microseconds queued{}; queued < span;
       queued += std::max<Microseconds>(reference_time_, 5us)) {
    arena.reference->enqueue({});
  }
}

/// Writing the filler pushes the tensors out. Reading it then leaves clean lines, so that the call
/// pays for no write-back.
void Stopwatch::settle_l2(const Arena& arena) {
  filler_.set(0, stage_.queue.stream());
  stage_.instruments.hash(filler_, 0);
  if (stage_.job.method.l2 == CacheState::cold) return;
  for (const DeviceTensor& input : arena.workspace.inputs()) stage_.instruments.hash(input, 0);
}

TimedCall Stopwatch::time(Arena& arena, Contender& contender, const Distribution& inputs) {
  const bool is_sustained = stage_.job.method.load == Load::sustained;
  runtime().reset_persisting_lines();
  if (is_sustained) load_the_chip(arena, load_before_a_call);
  stage_.set(arena, contender, inputs);
  if (!is_sustained) {
    stage_.queue.wait();
    std::this_thread::sleep_for(rest_);
  }
  Reading<double> clock;
  const double microseconds = stage_.queue.microseconds_of(
      contender.work(), [&] { settle_l2(arena); }, [&] { clock = stage_.instruments.megahertz(); });
  return {microseconds, clock()};
}

}  // namespace tuner::harness
