#include "harness/judge/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/job/floor.hpp"
#include "harness/job/statistics.hpp"
#include "harness/judge/calibration.hpp"
#include "platform/errors.hpp"

namespace tuner::harness {
namespace {

/// Unscored distributions need only reveal a clear regression, so fewer rounds suffice.
constexpr int most_unscored_rounds = 10;

Demand demand_of(const Problem& problem) {
  double bytes = 0;
  for (const auto* tensors : {&problem.inputs, &problem.outputs}) {
    for (const Tensor& tensor : *tensors) {
      bytes += static_cast<double>(tensor.rows * tensor.row_elements * size_in_bytes(tensor.type));
    }
  }
  const bool has_8_bit_inputs = std::ranges::any_of(problem.inputs, [](const Tensor& input) {
    return size_in_bytes(input.type) == 1 && input.type != DataType::boolean;
  });
  return {problem.operations, problem.least_bytes.value_or(bytes), has_8_bit_inputs};
}

}  // namespace

Judge::Judge(Job job, const tracer::Tools& tools, const Path& memos)
    : job_(std::move(job)),
      tracing_(job_, tools, answer_),
      context_(job_, memos, GuardedMemory::usual_guard_bytes),
      stopwatch_(context_) {
  try {
    for (std::size_t index = 0; index < job_.cases.size(); ++index) {
      current_step_ = job_.cases[index].label;
      CaseState& state = context_.add_case(index);
      if (!state.subject.scored) continue;
      context_.add_reference(state, tracing_.interceptor());
      answer_.reference = state.reference->reference().name();
    }
    current_step_ = "its distributions";
    error_bounds_ = find_error_bounds(context_);
  } catch (const InputError&) {
    throw;
  } catch (const std::invalid_argument& error) {
    throw InputError(fmt::format("the task rejects {}: {}", current_step_, error.what()));
  } catch (const std::exception& error) {
    throw Unavailable(fmt::format("the task cannot be set up for {} on this {}: {}", current_step_,
                                  context_.gpu.name, error.what()));
  }
  answer_.timer = runtime().timer_name();
  answer_.error_bound = error_bounds_.at(0);
}

std::optional<Answer> Judge::check_by_oracle(CaseState& state, double bound) {
  state.workspace.compute_expected();
  const Accuracy accuracy =
      state.workspace.compare(Side::candidate, state.workspace.expected(), bound);
  if (accuracy.complaint) return failure(Verdict::wrong_answer, *accuracy.complaint);
  answer_.worst_error = std::max(answer_.worst_error, accuracy.worst_error);
  return std::nullopt;
}

std::optional<Answer> Judge::check(CaseState& state, Runnable& candidate,
                                   std::size_t distribution) {
  const Distribution& inputs = job_.method.distributions[distribution];
  current_step_ = fmt::format("{}, {} inputs", state.subject.label, inputs.name);
  context_.set(state, candidate, inputs);
  candidate.enqueue({});
  if (const auto breach = state.workspace.find_stray_write(candidate.scratch())) {
    return failure(Verdict::stray_write, *breach);
  }
  return check_by_oracle(state, error_bounds_.at(distribution));
}

std::optional<Answer> Judge::load_and_check(const BuiltCandidate& candidate) {
  current_step_ = "while loading";
  const Runtime::Module module = runtime().load(candidate.cubin);
  for (CaseState& state : context_.cases) {
    if (candidate.incumbent && !state.subject.scored) continue;
    current_step_ = state.subject.label;
    try {
      Runnable& runnable = context_.add_candidate(state, candidate, module);
      context_.set(state, runnable, job_.method.timed());
      runnable.enqueue({});
    } catch (const std::runtime_error& error) {
      if (runtime().has_sticky_error(context_.queue.stream())) throw;
      return failure(Verdict::bad_plan, error.what());
    }
    context_.queue.wait();
    for (std::size_t index = 0; index < error_bounds_.size() && !candidate.incumbent; ++index) {
      if (auto failed = check(state, *state.candidates.back(), index)) return failed;
    }
  }
  return std::nullopt;
}

/// The much slower oracle runs only if the reference disagrees or computes no outputs. The
/// reference runs after every call, even a trusted one, so that all calls follow the same load.
std::optional<Answer> Judge::check_timed_call(CaseState& state, Runnable& runnable, bool is_trusted,
                                              double bound) {
  Workspace& workspace = state.workspace;
  if (const auto breach = workspace.find_stray_write(runnable.scratch())) {
    return failure(Verdict::stray_write, *breach);
  }
  workspace.reset_outputs(Side::reference);
  state.reference->enqueue({});
  const bool agree =
      !workspace.compare(Side::candidate, workspace.outputs(Side::reference), bound).complaint;
  if (is_trusted || (agree && state.reference->reference().computes_outputs())) return std::nullopt;
  return check_by_oracle(state, bound);
}

std::optional<Answer> Judge::time_interleaved(CaseState& state, std::size_t distribution,
                                              int rounds, ShapeTimes& times) {
  const Distribution& inputs = job_.method.distributions.at(distribution);
  current_step_ = fmt::format("{}, {} inputs, in a timed call", state.subject.label, inputs.name);
  const std::size_t count = state.candidates.size();
  candidate_.reset();
  stopwatch_.warm_up(state, inputs);
  std::vector<std::size_t> order(count + 1);
  std::iota(order.begin(), order.end(), 0);
  for (int round = 0; round < rounds; ++round) {
    std::ranges::shuffle(order, context_.rng);
    for (const std::size_t index : order) {
      const bool is_reference = index == count;
      candidate_ = is_reference ? std::nullopt : std::optional(index);
      Runnable& runnable = is_reference ? *state.reference : *state.candidates[index];
      const TimedCall call = stopwatch_.time(state, runnable, inputs);
      (is_reference ? times.reference : times.candidates[index]).push_back(call.microseconds);
      times.megahertz.push_back(std::round(call.megahertz));
      const bool is_trusted = is_reference || job_.candidates[index].incumbent;
      const double bound = error_bounds_.at(distribution);
      if (auto failed = check_timed_call(state, runnable, is_trusted, bound)) return failed;
    }
  }

  // Other distributions may legitimately need less work, for example if all values are equal.
  if (distribution != 0) return std::nullopt;
  const Demand demand = demand_of(state.workspace.problem());
  if (const auto proof = find_impossible_time(times.reference, context_.gpu, demand)) {
    throw InputError(fmt::format(
        "the task overstates the work of {}: of its reference, {}. Correct the problem's "
        "`operations` or `least_bytes`",
        state.subject.label, *proof));
  }
  for (std::size_t index = 0; index < count; ++index) {
    if (const auto proof = find_impossible_time(times.candidates[index], context_.gpu, demand)) {
      candidate_ = index;
      return failure(Verdict::too_fast, *proof);
    }
  }
  return std::nullopt;
}

std::optional<Answer> Judge::time_every_shape(std::size_t distribution, int rounds,
                                              std::vector<ShapeTimes>& times) {
  std::size_t index = 0;
  for (CaseState& state : context_.cases) {
    if (!state.subject.scored) continue;
    if (index == times.size()) {
      times.emplace_back(state.subject.label, state.workspace.problem().operations,
                         state.reference->reference().algorithm(), Samples(),
                         std::vector<Samples>(state.candidates.size()));
    }
    if (auto failed = time_interleaved(state, distribution, rounds, times[index++])) return failed;
  }
  return std::nullopt;
}

std::optional<Answer> Judge::time_every_distribution() {
  const auto start = std::chrono::steady_clock::now();
  do {
    if (auto failed = time_every_shape(0, job_.rounds, answer_.times)) return failed;
  } while (job_.until_precise &&
           wants_more_rounds(answer_.times, std::chrono::steady_clock::now() - start));
  if (!job_.times_all_distributions && !may_take_lead(job_, answer_.times)) return std::nullopt;

  const int rounds = std::min(job_.rounds, most_unscored_rounds);
  for (std::size_t index = 1; index < job_.method.distributions.size(); ++index) {
    DistributionTimes& inputs = answer_.other_distributions.emplace_back();
    inputs.distribution = job_.method.distributions[index].name;
    if (auto failed = time_every_shape(index, rounds, inputs.times)) return failed;
  }
  answer_.timed_all_distributions = true;
  return std::nullopt;
}

std::optional<Answer> Judge::check_and_time(const Publish& publish) {
  // A fault can kill the process (ROCm's runtime aborts), so publish a crash verdict in advance.
  const auto publish_provisional_crash = [&](std::optional<std::size_t> candidate) {
    Answer death = failure(Verdict::crash, "while running the candidate");
    death.failed_candidate = candidate_ = candidate;
    publish(death);
  };
  try {
    for (std::size_t index = 0; index < job_.candidates.size(); ++index) {
      publish_provisional_crash(index);
      if (auto failed = load_and_check(job_.candidates[index])) return failed;
    }
    publish_provisional_crash(std::nullopt);
    return time_every_distribution();
  } catch (const InputError&) {
    throw;
  } catch (const std::filesystem::filesystem_error&) {
    throw;
  } catch (const Hang& hang) {
    return failure(Verdict::hang, hang.what());
  } catch (const std::runtime_error& error) {
    if (runtime().blames_hardware(error)) throw;
    // The plug-in worked before any candidate ran, so the candidate is blamed.
    return failure(Verdict::crash, error.what());
  }
}

void Judge::answer(const Publish& publish) {
  if (auto failed = check_and_time(publish)) {
    failed->reason = fmt::format("{}: {}", current_step_, failed->reason);
    failed->failed_candidate = candidate_;
    publish(*failed);
    return;
  }
  // The verdict is final here. If a probed kernel fails, only the traces are lost.
  tracing_.trace_all(context_, [&] { publish(answer_); });
  publish(answer_);
}

}  // namespace tuner::harness
