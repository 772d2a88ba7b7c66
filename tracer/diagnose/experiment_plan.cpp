#include "tracer/diagnose/experiment_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/text.hpp"
#include "tracer/causes/suspects.hpp"
#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {
namespace {

constexpr double least_share_to_measure = 0.01;
/// A delay is a run of NOPs, and a longer one would disturb the instruction cache.
constexpr std::uint32_t longest_delay_cycles = 3000;

bool lies_in(const std::vector<const PhaseTimes*>& phases, const InstructionCounts& row) {
  return std::ranges::any_of(
      phases, [&](const PhaseTimes* phase) { return phase->facts.holds(row.offset); });
}

/// Work that a pipeline fails to hide can be removed. Its waits cannot, since the roles would lose
/// count of their buffers.
std::vector<Experiment> phase_experiments(const Workload& work) {
  const Explanation explanation = explain(work.trace());
  std::vector<Experiment> experiments;
  for (const auto& [cause, condition] : {std::pair{Cause::softmax, "were the softmax free"},
                                         std::pair{Cause::epilogue, "were the epilogue free"},
                                         std::pair{Cause::math, "were this work free"}}) {
    std::vector<const PhaseTimes*> phases;
    double share = 0;
    for (const PhaseAccount& account : explanation.phases) {
      const auto exposed = account.exposed_by_cause.find(cause);
      if (exposed == account.exposed_by_cause.end()) continue;
      share += exposed->second;
      if (!is_wait(account.phase->kind)) phases.push_back(account.phase);
    }
    if (!explanation.has_mma || share < least_share_to_measure) continue;
    const Instructions code = work.all().where([&](const InstructionCounts& row) {
      const bool is_work = row.kind != InstructionKind::mma && row.kind < InstructionKind::barrier;
      return is_work && !row.opcode.starts_with("LDGSTS") && lies_in(phases, row);
    });
    if (auto experiment = experiment_on(work, code, name_of(cause), condition)) {
      experiments.push_back(*std::move(experiment));
    }
  }
  return experiments;
}

bool may_be_removed(const InstructionCounts& row) {
  if (row.kind == InstructionKind::control) return !row.steers && row.opcode.starts_with("CALL");
  return !row.steers && !row.is_async_mma();
}

Instructions code_of_phase(const Workload& work, const std::string& name) {
  std::vector<const PhaseTimes*> phases;
  for (const RoleTimes& role : work.trace().roles) {
    for (const PhaseTimes& phase : role.phases) {
      if (phase.is_called(name)) phases.push_back(&phase);
    }
  }
  return work.all().where([&](const InstructionCounts& row) { return lies_in(phases, row); });
}

/// The main source file is that of the costliest line.
Instructions code_of_lines(const Workload& work, ExperimentRequest::Lines lines) {
  Instructions placed = work.all().where(
      [](const InstructionCounts& row) { return row.line != InstructionCounts::no_line; });
  if (placed.empty()) return placed;
  const auto line_of = [&](const InstructionCounts& row) -> const SourceText& {
    return work.metrics().lines.at(static_cast<std::size_t>(row.line));
  };
  const std::string& file = line_of(placed.worst(&InstructionCounts::executions)).file;
  return placed.where([&](const InstructionCounts& row) {
    const SourceText& text = line_of(row);
    return text.file == file && lines.first <= text.line && text.line <= lines.last;
  });
}

/// An agent counts lines by eye, and is often off by one or two.
std::string describe_nearby_lines(const Workload& work, ExperimentRequest::Lines lines) {
  constexpr std::uint32_t reach = 3;
  std::string text;
  for (std::uint32_t line = std::max(lines.first, reach + 1) - reach; line <= lines.last + reach;
       ++line) {
    const Instructions code = code_of_lines(work, {line, line});
    if (code.empty()) continue;
    const auto index = static_cast<std::size_t>(code.worst(&InstructionCounts::executions).line);
    text += fmt::format("; line {} has some: `{}`", line,
                        clip(trim(work.metrics().lines.at(index).text), 80));
  }
  return text;
}

}  // namespace

std::vector<Experiment> plan_experiments(const Trace& trace) {
  const Workload work(trace);
  std::vector<Suspect> suspects = find_faults(work);
  std::ranges::stable_sort(suspects, std::greater(), &Suspect::estimated_share);

  // A pipeline's roles wait for each other by the count, so its barriers and loops must stay.
  const bool has_roles =
      trace.roles.size() > 1 || !work.all().of_kind(InstructionKind::tma).empty();
  std::vector<Experiment> experiments = phase_experiments(work);
  for (const Suspect& suspect : suspects) {
    const bool unsettles = suspect.cause == Cause::barrier ||
                           suspect.cause == Cause::serial_section ||
                           suspect.cause == Cause::small_tiles;
    if (suspect.experiment && !suspect.experiment->offsets.empty() &&
        suspect.estimated_share >= least_share_to_measure && !(has_roles && unsettles)) {
      experiments.push_back(*suspect.experiment);
    }
  }
  if (!has_roles) std::ranges::move(splitting_experiments(work), std::back_inserter(experiments));
  return experiments;
}

Experiment plan_experiment(const Trace& trace, const ExperimentRequest& request) {
  const Workload work(trace);
  const auto* lines = std::get_if<ExperimentRequest::Lines>(&request.code);
  const std::string what = lines != nullptr
                               ? fmt::format("lines {} to {}", lines->first, lines->last)
                               : "the phase " + clip(std::get<std::string>(request.code), 60);
  const Instructions code = lines != nullptr
                                ? code_of_lines(work, *lines)
                                : code_of_phase(work, std::get<std::string>(request.code));
  Experiment experiment{
      .subject = "requested", .condition = "without " + what, .offsets = code.offsets()};
  if (code.empty()) {
    experiment.dropped = "no instruction that ran belongs to " + what;
    if (lines != nullptr) experiment.dropped += describe_nearby_lines(work, *lines);
  } else if (request.delay_cycles == 0 && code.where(may_be_removed).empty()) {
    experiment.dropped =
        "that code is all TMA, asynchronous MMAs, branches, or what addresses and loops depend on, "
        "so it can only be delayed";
  } else if (request.delay_cycles > longest_delay_cycles) {
    experiment.dropped = fmt::format("a delay is at most {} cycles", longest_delay_cycles);
  } else if (request.delay_cycles > 0) {
    experiment.condition =
        fmt::format("with {} delayed by {} cycles a pass", what, request.delay_cycles);
    experiment.edit = Edit::delay;
    experiment.delay_cycles = request.delay_cycles;
    experiment.offsets = {code.worst(&InstructionCounts::executions).offset};
  }
  return experiment;
}

}  // namespace tuner::tracer
