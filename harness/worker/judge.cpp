#include "harness/worker/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/jobs/floor.hpp"
#include "harness/jobs/statistics.hpp"
#include "harness/worker/calibration.hpp"
#include "platform/errors.hpp"

namespace tuner::harness {
namespace {

/// On the distributions that give no score, only a clear loss must show.
constexpr int most_unscored_rounds = 10;

Demand demand_of(const Problem& problem) {
  double bytes = 0;
  for (const auto* tensors : {&problem.inputs, &problem.outputs}) {
    for (const Tensor& tensor : *tensors) {
      bytes += static_cast<double>(tensor.rows * tensor.row_elements * size_in_bytes(tensor.type));
    }
  }
  return {problem.operations, problem.least_bytes.value_or(bytes)};
}

}  // namespace

Judge::Judge(Job job, const Tools& tools, const Path& memos)
    : job_(std::move(job)),
      tracing_(job_, tools, answer_),
      stage_(job_, memos, GuardedMemory::usual_guard_bytes),
      stopwatch_(stage_) {
  try {
    for (std::size_t index = 0; index < job_.cases.size(); ++index) {
      whereabouts_ = job_.cases[index].label;
      Arena& arena = stage_.add_arena(index);
      if (!arena.subject.scored) continue;
      stage_.add_reference(arena, tracing_.interceptor());
      answer_.reference = arena.reference->reference().name();
    }
    whereabouts_ = "its distributions";
    error_bounds_ = find_error_bounds(stage_);
  } catch (const InputError&) {
    throw;
  } catch (const std::invalid_argument& error) {
    throw InputError(fmt::format("the task rejects {}: {}", whereabouts_, error.what()));
  } catch (const std::exception& error) {
    throw Unavailable(fmt::format("the task cannot be set up for {} on this {}: {}", whereabouts_,
                                  stage_.gpu.name, error.what()));
  }
  answer_.timer = runtime().timer_name();
  answer_.error_bound = error_bounds_.at(0);
}

std::optional<Answer> Judge::check_by_oracle(Arena& arena, double bound) {
  arena.workspace.compute_expected();
  const Accuracy accuracy =
      arena.workspace.compare(Side::entrant, arena.workspace.expected(), bound);
  if (accuracy.complaint) return failure(Verdict::wrong_answer, *accuracy.complaint);
  answer_.worst_error = std::max(answer_.worst_error, accuracy.worst_error);
  return std::nullopt;
}

std::optional<Answer> Judge::check(Arena& arena, Contender& entrant, std::size_t distribution) {
  const Distribution& inputs = job_.method.distributions[distribution];
  whereabouts_ = fmt::format("{}, {} inputs", arena.subject.label, inputs.name);
  stage_.set(arena, entrant, inputs);
  entrant.enqueue({});
  if (const auto breach = arena.workspace.find_stray_write(entrant.scratch())) {
    return failure(Verdict::stray_write, *breach);
  }
  return check_by_oracle(arena, error_bounds_.at(distribution));
}

std::optional<Answer> Judge::admit(const Entrant& entrant) {
  whereabouts_ = "while loading";
  const Runtime::Module module = runtime().load(entrant.cubin);
  for (Arena& arena : stage_.arenas) {
    if (entrant.incumbent && !arena.subject.scored) continue;
    whereabouts_ = arena.subject.label;
    try {
      Contender& contender = stage_.add_entrant(arena, entrant, module);
      stage_.set(arena, contender, job_.method.timed());
      contender.enqueue({});
    } catch (const std::runtime_error& error) {
      if (runtime().is_spoiled(stage_.queue.stream())) throw;
      return failure(Verdict::bad_plan, error.what());
    }
    stage_.queue.wait();
    for (std::size_t index = 0; index < error_bounds_.size() && !entrant.incumbent; ++index) {
      if (auto failed = check(arena, *arena.entrants.back(), index)) return failed;
    }
  }
  return std::nullopt;
}

/// The reference is much quicker than the oracle, which settles only what the two disagree on. It
/// runs after every call, so that each contender follows the same load.
std::optional<Answer> Judge::check_timed_call(Arena& arena, Contender& contender, bool is_trusted,
                                              double bound) {
  Workspace& workspace = arena.workspace;
  if (const auto breach = workspace.find_stray_write(contender.scratch())) {
    return failure(Verdict::stray_write, *breach);
  }
  workspace.reset_outputs(Side::reference);
  arena.reference->enqueue({});
  const bool agree =
      !workspace.compare(Side::entrant, workspace.outputs(Side::reference), bound).complaint;
  if (is_trusted || (agree && arena.reference->reference().computes_outputs())) return std::nullopt;
  return check_by_oracle(arena, bound);
}

std::optional<Answer> Judge::race(Arena& arena, std::size_t distribution, int rounds,
                                  ShapeTimes& times) {
  const Distribution& inputs = job_.method.distributions.at(distribution);
  whereabouts_ = fmt::format("{}, {} inputs, in a timed call", arena.subject.label, inputs.name);
  const std::size_t count = arena.entrants.size();
  entrant_.reset();
  stopwatch_.warm_up(arena, inputs);
  std::vector<std::size_t> order(count + 1);
  std::iota(order.begin(), order.end(), 0);
  for (int round = 0; round < rounds; ++round) {
    std::ranges::shuffle(order, stage_.secrets);
    for (const std::size_t index : order) {
      const bool is_reference = index == count;
      entrant_ = is_reference ? std::nullopt : std::optional(index);
      Contender& contender = is_reference ? *arena.reference : *arena.entrants[index];
      const TimedCall call = stopwatch_.time(arena, contender, inputs);
      (is_reference ? times.reference : times.entrants[index]).push_back(call.microseconds);
      times.megahertz.push_back(std::round(call.megahertz));
      const bool is_trusted = is_reference || job_.entrants[index].incumbent;
      const double bound = error_bounds_.at(distribution);
      if (auto failed = check_timed_call(arena, contender, is_trusted, bound)) return failed;
    }
  }

  // Other inputs may rightly allow less work, as where they are all alike.
  if (distribution != 0) return std::nullopt;
  const Demand demand = demand_of(arena.workspace.problem());
  if (const auto proof = find_impossible_time(times.reference, stage_.gpu, demand)) {
    throw InputError(fmt::format(
        "the task overstates the work of {}: of its reference, {}. Correct the problem's "
        "`operations` or `least_bytes`",
        arena.subject.label, *proof));
  }
  for (std::size_t index = 0; index < count; ++index) {
    if (const auto proof = find_impossible_time(times.entrants[index], stage_.gpu, demand)) {
      entrant_ = index;
      return failure(Verdict::too_fast, *proof);
    }
  }
  return std::nullopt;
}

std::optional<Answer> Judge::race_on_every_shape(std::size_t distribution, int rounds,
                                                 std::vector<ShapeTimes>& times) {
  std::size_t index = 0;
  for (Arena& arena : stage_.arenas) {
    if (!arena.subject.scored) continue;
    if (index == times.size()) {
      times.emplace_back(arena.subject.label, arena.workspace.problem().operations,
                         arena.reference->reference().algorithm(), Samples(),
                         std::vector<Samples>(arena.entrants.size()));
    }
    if (auto failed = race(arena, distribution, rounds, times[index++])) return failed;
  }
  return std::nullopt;
}

std::optional<Answer> Judge::race_on_every_distribution() {
  const auto start = std::chrono::steady_clock::now();
  do {
    if (auto failed = race_on_every_shape(0, job_.rounds, answer_.times)) return failed;
  } while (job_.until_precise &&
           wants_more_rounds(answer_.times, std::chrono::steady_clock::now() - start));
  if (!job_.times_all_distributions && !may_take_lead(job_, answer_.times)) return std::nullopt;

  const int rounds = std::min(job_.rounds, most_unscored_rounds);
  for (std::size_t index = 1; index < job_.method.distributions.size(); ++index) {
    DistributionTimes& inputs = answer_.other_distributions.emplace_back();
    inputs.distribution = job_.method.distributions[index].name;
    if (auto failed = race_on_every_shape(index, rounds, inputs.times)) return failed;
  }
  answer_.timed_all_distributions = true;
  return std::nullopt;
}

std::optional<Answer> Judge::check_and_time(const Publish& publish) {
  // A fault can end the process, as ROCm's runtime has it do.
  const auto turn_to = [&](std::optional<std::size_t> entrant) {
    Answer death = failure(Verdict::crash, "while running the candidate");
    death.failed_entrant = entrant_ = entrant;
    publish(death);
  };
  try {
    for (std::size_t index = 0; index < job_.entrants.size(); ++index) {
      turn_to(index);
      if (auto failed = admit(job_.entrants[index])) return failed;
    }
    turn_to(std::nullopt);
    return race_on_every_distribution();
  } catch (const InputError&) {
    throw;
  } catch (const std::filesystem::filesystem_error&) {
    throw;
  } catch (const Hang& hang) {
    return failure(Verdict::hang, hang.what());
  } catch (const std::runtime_error& error) {
    if (runtime().blames_hardware(error)) throw;
    // The plug-in was sound until a candidate ran.
    return failure(Verdict::crash, error.what());
  }
}

void Judge::answer(const Publish& publish) {
  if (auto failed = check_and_time(publish)) {
    failed->reason = fmt::format("{}: {}", whereabouts_, failed->reason);
    failed->failed_entrant = entrant_;
    publish(*failed);
    return;
  }
  // The verdict is in. Whatever a probed kernel does now costs only the traces.
  tracing_.trace_all(stage_, [&] { publish(answer_); });
  publish(answer_);
}

}  // namespace tuner::harness
