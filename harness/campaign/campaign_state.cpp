#include "harness/campaign/campaign_state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/interface/lineages.hpp"
#include "harness/report/feedback.hpp"
#include "harness/report/inspection.hpp"
#include "harness/store/campaign_file.hpp"
#include "platform/hash.hpp"

namespace tuner::harness {
namespace {

constexpr const char* no_iterations_left = "all iterations are used";

agent::Stop budget_used(std::string reason) {
  return {agent::Stop::Kind::budget_used, std::move(reason)};
}

agent::Briefing make_briefing(const Evaluator& evaluator, const Setup& setup) {
  const TaskFile& task = evaluator.task();
  return {.task = describe(task) + (task.project ? "" : describe_regression_limits(task.method)),
          .knobs = task.knobs,
          .has_traces = setup.tracer.makes_traces(),
          .traces_are_spliced = setup.tracer.kind == TracerChoice::Kind::splice,
          .is_project = task.project != nullptr,
          .is_amd = task.vendor() == Vendor::amd,
          .can_sweep = setup.budget.sweep_points != 0,
          .architecture = target_architecture(task.portable(), evaluator.executor().gpu())};
}

}  // namespace

std::string step_of(const agent::Submission& submission) {
  const agent::Candidate& candidate = submission.candidate;
  return submission.key + ' ' +
         hash_of_parts({candidate.source, agent::describe(candidate.knobs)}).substr(0, 16);
}

CampaignState::CampaignState(const Evaluator& evaluator, const Store& store, const Setup& setup)
    : evaluator_(evaluator),
      store_(store),
      budget_(setup.budget),
      briefing_(make_briefing(evaluator, setup)),
      history_(store.history()) {
  find_leader();
  if (!history_.empty()) seed_ = store.iteration(0).answer;
}

void CampaignState::find_leader() {
  leader_ = last_gain_ = nullptr;
  for (const agent::Trial& trial : history_) update_leader(trial);
}

void CampaignState::update_leader(const agent::Trial& trial) {
  if (leader_ == nullptr || trial.score > leader_->score) leader_ = &trial;
  if (last_gain_ == nullptr || trial.score > last_gain_->score.value_or(0) * agent::least_gain) {
    last_gain_ = &trial;
  }
}

void CampaignState::add(const agent::Trial& trial, const Answer& answer) {
  if (history_.empty()) seed_ = answer;
  update_leader(history_.emplace_back(trial));
}

void CampaignState::replace(const agent::Trial& trial) {
  history_.at(static_cast<std::size_t>(trial.number)) = trial;
  find_leader();
}

agent::Candidate CampaignState::candidate(int iteration) const {
  return store_.iteration(iteration, Store::Traces::without).candidate;
}

std::string CampaignState::report(int iteration) const {
  const Iteration stored = store_.iteration(iteration, Store::Traces::without);
  return stored.refutation ? write_report(*stored.refutation, seed_) : stored.report;
}

int CampaignState::iterations_left() const {
  return std::max(
      budget_.iterations.value_or(0) + 1 - static_cast<int>(history_.size()) - reserved_iterations_,
      0);
}

std::optional<std::int64_t> CampaignState::sweep_points_left() const {
  if (!budget_.sweep_points) return std::nullopt;
  return std::max<std::int64_t>(
      *budget_.sweep_points - store_.sweep_points() - reserved_sweep_points_, 0);
}

std::optional<agent::Stop> CampaignState::find_early_stop() const {
  if (halted_) return budget_used("it was halted");
  if (budget_.hours && store_.file().running_time() >=
                           std::chrono::duration<double, std::ratio<3600>>(*budget_.hours)) {
    return budget_used(fmt::format("the budget of {} hours is used", *budget_.hours));
  }
  if (leader_ == nullptr) return std::nullopt;
  if (budget_.target && leader_->score >= *budget_.target) {
    return budget_used(fmt::format("the target of {}x is reached", *budget_.target));
  }
  if (budget_.plateau && history_.back().number - last_gain_->number >= *budget_.plateau) {
    return budget_used(fmt::format("{} iterations in a row gained nothing", *budget_.plateau));
  }
  return std::nullopt;
}

std::optional<agent::Stop> CampaignState::find_stop() const {
  if (auto stop = find_early_stop()) return stop;
  if (iterations_left() == 0) return budget_used(no_iterations_left);
  return std::nullopt;
}

std::optional<agent::Stop> CampaignState::reserve(const agent::Proposal& proposal) {
  if (auto stop = find_stop()) return stop;
  const auto count = static_cast<int>(proposal.submissions.size());
  const bool is_sweep = proposal.kind == agent::Proposal::Kind::sweep;
  if (!is_sweep && count > iterations_left()) return budget_used(no_iterations_left);
  (is_sweep ? reserved_sweep_points_ : reserved_iterations_) += count;
  return std::nullopt;
}

void CampaignState::release(agent::Proposal::Kind kind, std::size_t submissions) {
  (kind == agent::Proposal::Kind::sweep ? reserved_sweep_points_ : reserved_iterations_) -=
      static_cast<int>(submissions);
}

std::optional<int> CampaignState::find_iteration(const agent::Submission& submission) const {
  return store_.find_iteration(step_of(submission));
}

std::optional<agent::SweepPoint> CampaignState::find_sweep_point(
    const agent::Submission& submission) const {
  return store_.find_sweep_point(step_of(submission));
}

std::string CampaignState::build(const agent::Candidate& candidate) {
  const agent::Unlocked others_run(*this);
  return describe_build(evaluator_.build(candidate));
}

std::string CampaignState::disassemble(const agent::Candidate& candidate,
                                       const agent::CodeQuery& query) {
  const agent::Unlocked others_run(*this);
  return harness::disassemble(evaluator_.build(candidate), query);
}

std::string CampaignState::query_trace(const agent::TraceQuery& query) const {
  return harness::query_trace(store_.iteration(query.iteration).answer, seed_, query);
}

std::string CampaignState::compare(int iteration, std::optional<int> other,
                                   const std::string& shape) const {
  return compare_traces(store_.iteration(iteration).answer,
                        other ? store_.iteration(*other).answer : seed_, !other, shape);
}

}  // namespace tuner::harness
