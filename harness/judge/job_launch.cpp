#include "harness/judge/job_launch.hpp"

#include "tracer/runtime/metrics/occupancy_of.hpp"

namespace tuner::harness {

// Every call to the GPU goes through the timer, which refuses it after a hang. It would block.

Runtime::Function JobLaunch::load(const Bytes& binary) const {
  // The rewriter gives up occupancy only if the blocks cannot wait for each other.
  return runtime().load_probed(place_.launch, binary, 1, context_.queue.stream()).function;
}

std::variant<JobLaunch::Facts, tracer::Refusal> JobLaunch::facts() {
  const tracer::ObservedLaunch& launch = place_.launch;
  Facts facts{.peaks = metrics_.peaks,
              .occupancy = {},
              .scratch_address = metrics_.scratch.address(),
              .tensor_maps = place_.runnable.tensor_map_sizes(place_.index)};
  const auto ask_driver = [&] {
    const auto [x, y, z] = launch.shape.block;
    facts.occupancy = tracer::occupancy_of(launch.kernel.function, x * y * z, launch.shared_bytes);
    facts.warps_to_hold = runtime().warps_to_hold(launch);
  };
  if (auto refusal = metrics_.timer.run(ask_driver, context_.queue.timeout())) return *refusal;
  return facts;
}

std::variant<JobLaunch::Counters, tracer::Refusal> JobLaunch::count(const Bytes& binary,
                                                                    std::size_t words,
                                                                    bool with_maps,
                                                                    Timeout timeout) {
  Runtime::Function counting = nullptr;
  Counters counters;
  const auto prepare = [&] {
    counting = load(binary);
    restore();
    metrics_.scratch.clear(words, with_maps);
  };
  const auto read = [&] { counters = metrics_.scratch.read(words, with_maps); };
  tracer::BurstTimer& timer = metrics_.timer;
  auto refusal = timer.run(prepare, context_.queue.timeout());
  if (!refusal) refusal = timer.run(place_.runnable.work({place_.index, counting}), timeout);
  if (!refusal) refusal = timer.run(read, context_.queue.timeout());
  if (refusal) return *refusal;
  return counters;
}

std::variant<JobLaunch::Times, tracer::Refusal> JobLaunch::time(const Bytes& binary,
                                                                Restoring restoring,
                                                                Timeout timeout) {
  tracer::BurstTimer& timer = metrics_.timer;
  Runtime::Function rewritten = nullptr;
  if (auto refusal = timer.run([&] { rewritten = load(binary); }, context_.queue.timeout())) {
    return *refusal;
  }
  // The timer's events cannot time a launch in another stream. Without them it refuses.
  const tracer::LaunchMark mark = [&](Stream stream) {
    if (stream == context_.queue.stream()) timer.mark();
  };
  Runnable& runnable = place_.runnable;
  const bool has_other_work = !place_.is_only_launch || runnable.has_memory_steps();
  const tracer::LaunchMark* marks = has_other_work ? &mark : nullptr;
  tracer::Turns turns;
  turns.original = runnable.work({place_.index, nullptr, marks});
  turns.rewritten = runnable.work({place_.index, rewritten, marks});
  turns.restore = [&] { restore(); };
  turns.marks_launch = has_other_work;
  // The other work is what resets a counter, if there is any.
  turns.must_restore = restoring == Restoring::before_each_launch && !has_other_work;
  return timer.time_in_turns(turns, timeout);
}

}  // namespace tuner::harness
