#include "harness/judge/references.hpp"

#include <fmt/core.h>

#include "harness/judge/calibration.hpp"
#include "harness/judge/turn.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ChosenReference, choice, algorithm, microseconds)

namespace {

constexpr int choosing_rounds = 9;

/// A task may gain distributions while its campaign runs.
Path bounds_memo(const JobContext& context) {
  return context.memos /
         fmt::format("output-bounds-{}.json", context.job.method.distributions.size());
}

ChosenReference choose_fastest(JobContext& context, Stopwatch& stopwatch, CaseState& state,
                               const std::map<std::string, std::string>& unusable) {
  const Distribution& inputs = context.job.method.timed();
  ChosenReference chosen;
  for (const std::string& choice : context.task.reference_choices()) {
    if (unusable.contains(choice)) continue;
    context.use_reference(state, choice);
    stopwatch.warm_up(state, inputs);
    Samples times;
    for (int round = 0; round < choosing_rounds; ++round) {
      times.push_back(stopwatch.time(state, std::nullopt, inputs).microseconds);
    }
    chosen.microseconds[choice] = median(times);
    if (chosen.choice.empty() || median(times) < chosen.microseconds.at(chosen.choice)) {
      chosen.choice = choice;
      chosen.algorithm = state.reference->reference().algorithm();
    }
  }
  // The candidates are still to come, and have a say in how the shape is timed.
  state.copies.clear();
  state.calls_per_sample = 0;
  return chosen;
}

std::string last_line(const std::string& text) { return clip(split(trim(text), "\n").back(), 300); }

}  // namespace

bool are_references_known(const JobContext& context) { return exists(bounds_memo(context)); }

ChosenReference recall_choice(const JobContext& context, const CaseState& state) {
  if (context.task.reference_choices().empty()) return {};
  return parse_json(read_file(context.memo_file(state)));
}

References set_up_references(JobContext& context, Stopwatch& stopwatch) {
  const bool is_known = are_references_known(context);
  Calibration calibration =
      is_known ? Calibration{parse_json(read_file(bounds_memo(context))), {}} : calibrate(context);
  References references{calibration.bounds, {}, {}};
  const bool has_choices = !context.task.reference_choices().empty();
  for (CaseState& state : context.cases) {
    if (!state.subject.scored) continue;
    const std::string& shape = state.subject.label;
    for (const auto& [choice, reason] : calibration.unusable[shape]) {
      references.notes.push_back(
          fmt::format("{}: {} is no reference: {}", shape, choice, last_line(reason)));
    }
    const Path memo = context.memo_file(state);
    // Another job may choose while this one waits.
    if (has_choices && !exists(memo)) await_turn();
    if (has_choices && !exists(memo)) {
      write_file(memo,
                 dump(choose_fastest(context, stopwatch, state, calibration.unusable[shape])));
    }
    ChosenReference& chosen = references.by_shape[shape] = recall_choice(context, state);
    context.use_reference(state, chosen.choice);
    if (!has_choices) chosen.algorithm = state.reference->reference().algorithm();
  }
  if (!is_known) write_file(bounds_memo(context), dump(references.bounds));
  return references;
}

}  // namespace tuner::harness
