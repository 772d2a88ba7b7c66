#include "harness/judge/stopwatch.hpp"

#include <algorithm>
#include <cmath>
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

/// From this length on, the events' own time is under 5%.
constexpr auto shortest_sample = 60us;
constexpr auto longest_graph = 100ms;
constexpr double most_calls_in_graph = 16;
constexpr double most_bytes_in_copies = 0x1p32;
constexpr int overhead_rounds = 15;

std::vector<std::uint64_t> values_of(const std::vector<Reading<std::uint64_t>>& readings) {
  std::vector<std::uint64_t> values;
  values.reserve(readings.size());
  for (const auto& reading : readings) values.push_back(reading());
  return values;
}

}  // namespace

Stopwatch::Stopwatch(JobContext& context)
    : context_(context),
      filler_("", 2 * context.gpu.device.l2_bytes / 8 * 8, 0, context.queue.stream()) {}

double Stopwatch::time_once(const Runnable& runnable, const Work& work, const Work& before,
                            const Work& after) const {
  Queue& queue = context_.queue;
  return runnable.needs_host() ? queue.microseconds_with_host(work, before, after)
                               : queue.microseconds_of(work, before, after);
}

void Stopwatch::warm_up(CaseState& state, const Distribution& inputs) {
  context_.set(state, *state.reference, inputs);
  std::vector<Microseconds> times;
  for (const Contender contender : state.contenders()) {
    Runnable& runnable = state.runnable(contender);
    times.emplace_back(time_once(runnable, runnable.work()));
  }
  reference_time_ = times.front();
  const auto [fastest, slowest] = std::ranges::minmax(times);
  if (state.calls_per_sample == 0) choose_calls_per_sample(state, fastest, slowest);
  rest_ = std::clamp<Microseconds>(
      rest_per_call * static_cast<double>(state.calls_per_sample) * slowest, shortest_rest,
      longest_rest);
  if (is_sustained()) {
    apply_load(state, first_load);
    runtime().synchronize(context_.queue.stream());
  }
}

/// A graph of n calls takes the overhead plus n times one call, which two sizes of graph give.
std::optional<double> Stopwatch::measure_graph_overhead() const {
  Queue& queue = context_.queue;
  context_.check_kernels.idle();
  constexpr std::array sizes{2, 18};
  std::array<Samples, 2> times;
  for (int round = 0; round < overhead_rounds; ++round) {
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      const auto calls = [&] {
        for (int call = 0; call < sizes.at(index); ++call) context_.check_kernels.idle();
      };
      const Work graph = runtime().capture_graph(calls, queue.stream());
      if (!graph) return std::nullopt;
      times.at(index).push_back(
          queue.microseconds_of(graph, [&] { context_.check_kernels.idle(); }));
    }
  }
  const double each = (median(times[1]) - median(times[0])) / (sizes[1] - sizes[0]);
  return median(times[0]) - sizes[0] * each;
}

void Stopwatch::choose_calls_per_sample(CaseState& state, Microseconds fastest,
                                        Microseconds slowest) {
  state.calls_per_sample = 1;
  double copies = most_bytes_in_copies / static_cast<double>(state.workspace.all_bytes());
  if (const auto bytes = state.workspace.input_bytes(); context_.job.method.is_warm_for(bytes)) {
    // Each of L2's two partitions may hold its own copy, and the outputs need room too.
    const double room = static_cast<double>(context_.gpu.device.l2_bytes) / 4;
    copies = std::min(copies, room / static_cast<double>(bytes + 1));
  }
  // Half of a very short time is the events' own.
  const double wanted = std::ceil(shortest_sample / std::max(fastest - 3us, fastest / 2));
  const double calls = std::min({wanted, most_calls_in_graph, longest_graph / slowest, copies});
  if (calls < 2 || context_.gpu.vendor() == Vendor::amd) return;
  for (const Contender contender : state.contenders()) {
    Runnable& runnable = state.runnable(contender);
    if (runnable.needs_host()) return;
    if (!runtime().capture_graph(runnable.work(), context_.queue.stream())) return;
  }
  if (!graph_overhead_microseconds_) graph_overhead_microseconds_ = measure_graph_overhead();
  if (!graph_overhead_microseconds_) return;
  state.calls_per_sample = static_cast<std::size_t>(calls);
  // With the case itself, that leaves one to spare.
  while (state.copies.size() < state.calls_per_sample) context_.add_copy(state);
}

/// The load always comes from the reference, since a candidate could idle in untimed calls.
void Stopwatch::apply_load(CaseState& state, Microseconds span) const {
  for (Microseconds queued{}; queued < span;
       queued += std::max<Microseconds>(reference_time_, 5us)) {
    state.reference->enqueue({});
  }
}

/// Writing the filler evicts the tensors from L2. Reading it back leaves only clean lines, so the
/// timed call pays for no write-back. It evicts the code too, which a graph of warm calls keeps.
void Stopwatch::settle_l2(const std::vector<CaseState*>& calls) {
  const bool is_warm = context_.job.method.is_warm_for(calls.front()->workspace.input_bytes());
  if (!is_warm || calls.size() == 1) {
    filler_.set(0, context_.queue.stream());
    context_.check_kernels.hash(filler_, 0);
  }
  if (!is_warm) return;
  for (const CaseState* call : calls) {
    for (const DeviceTensor& input : call->workspace.inputs()) {
      context_.check_kernels.hash(input, 0);
    }
  }
}

TimedSample Stopwatch::take_sample(const std::vector<CaseState*>& calls, Contender contender,
                                   const Work& work) {
  if (!is_sustained()) {
    context_.queue.wait();
    std::this_thread::sleep_for(rest_);
  }
  Reading<double> clock;
  const double microseconds = time_once(
      calls.front()->runnable(contender), work, [&] { settle_l2(calls); },
      [&] { clock = context_.check_kernels.megahertz(); });
  TimedSample sample{microseconds, clock(), calls};
  for (const CaseState* call : calls) call->runnable(contender).deliver();
  return sample;
}

TimedSample Stopwatch::time_one_call(CaseState& state, Contender contender,
                                     const Distribution& inputs) {
  if (is_sustained()) apply_load(state, load_before_a_call);
  context_.set(state, state.runnable(contender), inputs);
  return take_sample({&state}, contender, state.runnable(contender).work());
}

TimedSample Stopwatch::time_graph(CaseState& state, Contender contender,
                                  const Distribution& inputs) {
  std::vector<CaseState*> calls{&state};
  for (CaseState& copy : state.copies) calls.push_back(&copy);
  std::ranges::shuffle(calls, context_.rng);
  for (CaseState* call : calls) context_.set(*call, call->runnable(contender), inputs);

  // One copy is not called. A kernel that does the work of later calls ahead would write to it.
  CaseState& spare = *calls.back();
  calls.pop_back();
  const Side side = state.runnable(contender).side();
  const std::vector<std::uint64_t> spare_before = values_of(spare.workspace.hash_outputs(side));
  // Drawing many copies takes longer than the load lasts, so the load comes afterwards.
  if (is_sustained()) apply_load(spare, load_before_a_call);
  // PyTorch reuses the memory of a captured call's temporaries, so a graph serves only once.
  const Work graph = runtime().capture_graph(
      [&] {
        for (const CaseState* call : calls) call->runnable(contender).enqueue({});
      },
      context_.queue.stream());
  if (!graph) throw std::runtime_error("its calls could not be captured in a graph");

  TimedSample sample = take_sample(calls, contender, graph);
  // The overhead is an estimate, and must not turn a time into nothing.
  const double whole = sample.microseconds;
  sample.microseconds = std::max(whole - graph_overhead_microseconds_.value_or(0), whole / 4) /
                        static_cast<double>(calls.size());
  sample.wrote_to_spare_copy =
      side == Side::candidate && values_of(spare.workspace.hash_outputs(side)) != spare_before;
  return sample;
}

TimedSample Stopwatch::time(CaseState& state, Contender contender, const Distribution& inputs) {
  runtime().forbid_persisting_lines();
  return state.calls_per_sample > 1 ? time_graph(state, contender, inputs)
                                    : time_one_call(state, contender, inputs);
}

}  // namespace tuner::harness
