#include "harness/campaign/campaign_bench.hpp"

#include <fmt/core.h>

#include "agent/lineages.hpp"
#include "harness/campaign/campaign_file.hpp"
#include "harness/campaign/feedback.hpp"
#include "harness/campaign/inspection.hpp"
#include "harness/campaign/regressions.hpp"
#include "harness/jobs/statistics.hpp"
#include "platform/hash.hpp"
#include "platform/scope_exit.hpp"

namespace tuner::harness {
namespace {

[[noreturn]] void stop(const std::string& reason) {
  throw agent::Paused(agent::Paused::Until::more_budget, reason);
}

std::string brief_on(const TaskFile& task) {
  return describe(task) + (task.project ? "" : describe_regression_limits(task.method));
}

/// The algorithm now and at the start, on the first shape where they differ.
std::optional<std::pair<std::string, std::string>> find_other_algorithm(const Answer& answer,
                                                                        const Answer& seed) {
  for (const ShapeTimes& now : answer.times) {
    const auto first = std::ranges::find(seed.times, now.shape, &ShapeTimes::shape);
    if (first == seed.times.end() || first->reference_algorithm == now.reference_algorithm)
      continue;
    return std::pair(fmt::format("'{}' on {}", now.reference_algorithm, now.shape),
                     fmt::format("'{}'", first->reference_algorithm));
  }
  return std::nullopt;
}

/// No other check can turn a sound measurement of no gain into a win.
bool wants_another_try(const Answer& confirmation) {
  if (confirmation.verdict != Verdict::correct) return !refutes_leader(confirmation);
  return find_missing_check(confirmation) &&
         (confirmation.sharing == Sharing::shared ||
          speedup_over(confirmation.times, 1, 0).comparison() == Comparison::better);
}

std::string step_of(const std::string& key, const agent::Candidate& candidate) {
  return key + ' ' +
         hash_of_parts({candidate.source, agent::describe(candidate.knobs)}).substr(0, 16);
}

}  // namespace

CampaignBench::CampaignBench(const Examiner& examiner, Store& store, Ledger& ledger,
                             const Setup& setup, Onlooker onlooker)
    : examiner_(examiner),
      store_(store),
      budget_(setup.budget),
      tracer_(setup.tracer),
      onlooker_(std::move(onlooker)),
      briefing_{brief_on(examiner.task()),
                examiner.task().knobs,
                tracer_.makes_traces(),
                tracer_.kind == TracerChoice::Kind::splice,
                examiner.task().project != nullptr,
                examiner.task().vendor() == Vendor::amd,
                budget_.sweep_points != 0,
                target_architecture(examiner.task().fixture(), examiner.executor().gpu())},
      dispatcher_(examiner, store.file(), ledger, std::bind_front(&CampaignBench::meanwhile, this)),
      history_(store.history()),
      is_in_study_(!setup.study.empty()) {
  note_all();
  if (!history_.empty()) seed_ = store.iteration(0).answer;
}

void CampaignBench::note_all() {
  leader_ = last_gain_ = nullptr;
  for (const agent::Trial& trial : history_) note(trial);
}

void CampaignBench::note(const agent::Trial& trial) {
  if (leader_ == nullptr || trial.score > leader_->score) leader_ = &trial;
  if (last_gain_ == nullptr || trial.score > last_gain_->score.value_or(0) * agent::least_gain) {
    last_gain_ = &trial;
  }
}

void CampaignBench::meanwhile(const std::function<void()>& work) {
  turn_.unlock();
  const ScopeExit take_back([&] { turn_.lock(); });
  work();
}

agent::Candidate CampaignBench::candidate(int iteration) const {
  return store_.iteration(iteration, Store::Traces::without).candidate;
}

std::string CampaignBench::report(int iteration) const {
  const Iteration stored = store_.iteration(iteration, Store::Traces::without);
  return stored.refutation ? write_report(*stored.refutation, seed_) : stored.report;
}

int CampaignBench::iterations_left() const {
  return std::max(
      budget_.iterations.value_or(0) + 1 - static_cast<int>(history_.size()) - promised_iterations_,
      0);
}

void CampaignBench::require_open() const {
  if (halted_) stop("it was halted");
  if (budget_.hours && store_.file().running_time() >=
                           std::chrono::duration<double, std::ratio<3600>>(*budget_.hours)) {
    stop(fmt::format("the budget of {} hours is used", *budget_.hours));
  }
  if (leader_ == nullptr) return;
  if (budget_.target && leader_->score >= *budget_.target) {
    stop(fmt::format("the target of {}x is reached", *budget_.target));
  }
  if (budget_.plateau && history_.back().number - last_gain_->number >= *budget_.plateau) {
    stop(fmt::format("{} iterations in a row gained nothing", *budget_.plateau));
  }
}

void CampaignBench::require_budget() const {
  require_open();
  if (iterations_left() == 0) stop("all iterations are used");
}

void CampaignBench::require_same_reference(const Answer& answer) const {
  if (history_.empty() || answer.verdict != Verdict::correct) return;
  // The release 0.1 kept no memos with a campaign, so its algorithm cannot be brought back.
  auto other =
      store_.header().task_files.empty() ? std::nullopt : find_other_algorithm(answer, seed_);
  if (answer.reference != seed_.reference) other = {answer.reference, seed_.reference};
  if (!other) return;
  throw Unavailable(
      fmt::format("the reference is now {}, and this campaign's figures are against {}. Bring that "
                  "back, or start a new campaign",
                  other->first, other->second));
}

void CampaignBench::dispatch(const std::vector<Errand>& errands, const Dispatcher::Keep& keep) {
  try {
    dispatcher_.run(errands, [&] { require_open(); }, keep);
  } catch (const InputError& error) {
    // The task was sound when its seed was judged, and a model must not take this for its own
    // fault.
    if (history_.empty()) throw;
    throw Unavailable(error.what());
  }
}

void CampaignBench::keep(const agent::Submission& submission, Examined examined,
                         const Dispatcher::Commit& commit) {
  require_same_reference(examined.answer);
  if (!history_.empty()) refuse_regression(examined.answer, seed_);
  Iteration iteration{static_cast<int>(history_.size()),
                      submission.candidate,
                      submission.hypothesis,
                      examined.cubin_sha256,
                      std::move(examined.answer),
                      {}};
  if (history_.empty()) seed_ = iteration.answer;
  iteration.report = write_report(iteration.answer, seed_);
  agent::Trial trial = in_brief(iteration);
  trial.parent = submission.parent;
  trial.lineage = submission.lineage.value_or(trial.number);
  trial.predicted_gain_percent = submission.predicted_gain_percent;
  commit([&] {
    store_.add(iteration, trial, step_of(submission.key, submission.candidate), examined.job_key);
    if (leader_ != nullptr && trial.score > leader_->score) store_.set_confirmation(std::nullopt);
  });
  note(history_.emplace_back(std::move(trial)));
  onlooker_.on_iteration(iteration);
}

std::vector<int> CampaignBench::submit(const std::vector<agent::Submission>& submissions) {
  std::vector<const agent::Submission*> fresh;
  std::vector<Errand> errands;
  const bool trace = tracer_.kind != TracerChoice::Kind::none;
  // A study scores only what has passed the sanitizer. Later jobs are set against the seed's.
  const Examination examination{.rounds = screening_rounds,
                                .trace_entrant = trace,
                                .trace_reference = trace && history_.empty(),
                                .tracer = tracer_,
                                .sanitize = is_in_study_ && !history_.empty(),
                                .times_all_distributions = history_.empty(),
                                .returns_memos = history_.empty(),
                                .memos = seed_.memos};
  std::optional<Incumbent> incumbent;
  if (leader_ != nullptr) incumbent = {leader_->number, candidate(leader_->number)};
  for (const agent::Submission& submission : submissions) {
    const std::string step = step_of(submission.key, submission.candidate);
    if (store_.find_iteration(step)) continue;
    fresh.push_back(&submission);
    errands.push_back({{submission.candidate}, examination, step, incumbent});
  }
  if (!errands.empty()) require_open();
  if (std::ssize(errands) > iterations_left()) stop("all iterations are used");
  int promised = static_cast<int>(errands.size());
  promised_iterations_ += promised;
  const ScopeExit withdraw([&] { promised_iterations_ -= promised; });
  try {
    dispatch(errands, [&](std::size_t index, Examined examined, const Dispatcher::Commit& commit) {
      keep(*fresh[index], std::move(examined), commit);
      --promised;
      --promised_iterations_;
    });
  } catch (const agent::Paused& pause) {
    // A job that waits keeps its iteration, so that no other lane writes a job for the same one.
    if (pause.until == agent::Paused::Until::answer) promised = 0;
    throw;
  }
  std::vector<int> numbers;
  numbers.reserve(submissions.size());
  for (const agent::Submission& submission : submissions) {
    numbers.push_back(
        store_.find_iteration(step_of(submission.key, submission.candidate)).value_or(0));
  }
  return numbers;
}

std::vector<agent::SweepPoint> CampaignBench::sweep(
    const std::string& key, const std::vector<agent::Candidate>& candidates) {
  std::vector<Errand> errands;
  for (const agent::Candidate& candidate : candidates) {
    const std::string step = step_of(key, candidate);
    if (!store_.find_sweep_point(step)) {
      errands.push_back({{candidate}, {.rounds = screening_rounds, .memos = seed_.memos}, step});
    }
  }
  if (!errands.empty()) require_budget();
  if (budget_.sweep_points) {
    const std::int64_t left =
        std::max<std::int64_t>(*budget_.sweep_points - store_.sweep_points() - promised_points_, 0);
    if (std::ssize(errands) > left) {
      throw InputError(fmt::format("the budget has room for {} more sweep points", left));
    }
  }
  promised_points_ += std::ssize(errands);
  const ScopeExit withdraw([&] { promised_points_ -= std::ssize(errands); });
  dispatch(errands, [&](std::size_t index, Examined examined, const Dispatcher::Commit& commit) {
    require_same_reference(examined.answer);
    refuse_regression(examined.answer, seed_);
    const Iteration judged{0,  errands[index].candidates.front(), "",
                           "", std::move(examined.answer),        ""};
    const agent::Trial trial = in_brief(judged);
    const agent::SweepPoint point{trial.knobs, trial.score,
                                  trial.score ? "" : trial.verdict + ": " + trial.complaint};
    commit([&] {
      store_.add(point, judged.candidate.source, judged.answer, errands[index].step,
                 examined.job_key);
    });
    onlooker_.say(fmt::format("sweep  {}  {}\n",
                              trial.score ? fmt::format("{:.3f}x", *trial.score) : trial.verdict,
                              agent::describe(trial.knobs)));
  });
  std::vector<agent::SweepPoint> points;
  points.reserve(candidates.size());
  for (const agent::Candidate& candidate : candidates) {
    points.push_back(
        store_.find_sweep_point(step_of(key, candidate)).value_or(agent::SweepPoint()));
  }
  return points;
}

bool CampaignBench::judge_seed() {
  if (history_.empty()) submit({{"seed", examiner_.task().seed_candidate(), "the seed"}});
  return history_.front().score.has_value();
}

void CampaignBench::confirm_leader() {
  if (leader_ == nullptr || leader_->number == 0) return;
  std::string step = fmt::format("confirm {}", leader_->number);
  if (const std::optional<Answer> earlier = store_.confirmation()) {
    if (has_confirmed_ || !wants_another_try(*earlier)) return;
    step += fmt::format(" after {}", earlier->input_seed);
  }
  onlooker_.say("Measuring the seed and the leader again.\n");
  dispatcher_.run(
      {{{candidate(0), candidate(leader_->number)},
        {.rounds = confirming_rounds,
         .sanitize = true,
         .times_all_distributions = true,
         .memos = seed_.memos},
        step}},
      [] {},
      [&](std::size_t /*index*/, Examined examined, const Dispatcher::Commit& commit) {
        require_same_reference(examined.answer);
        refuse_regression(examined.answer, 1, 0);
        commit([&] { store_.set_confirmation(examined.answer, examined.job_key); });
        has_confirmed_ = true;
      });
}

void CampaignBench::drop_refuted_leader() {
  const std::optional<Answer> second = store_.confirmation();
  if (!second || !refutes_leader(second)) return;
  agent::Trial trial = *leader_;
  trial.score.reset();
  trial.verdict = name_of(second->verdict);
  trial.complaint = "failed its second check: " + headline(second->reason);
  store_.file().transact([&] { store_.refute(trial); });
  onlooker_.say(fmt::format("Iteration {} {}\n", trial.number, trial.complaint));
  history_.at(static_cast<std::size_t>(trial.number)) = trial;
  note_all();
}

std::string CampaignBench::build(const agent::Candidate& candidate) {
  std::string text;
  meanwhile([&] { text = describe_build(examiner_.build(candidate)); });
  return text;
}

std::string CampaignBench::disassemble(const agent::Candidate& candidate,
                                       const agent::CodeQuery& query) {
  std::string text;
  meanwhile([&] { text = harness::disassemble(examiner_.build(candidate), query); });
  return text;
}

std::string CampaignBench::query_trace(const agent::TraceQuery& query) const {
  return harness::query_trace(store_.iteration(query.iteration).answer, seed_, query);
}

std::string CampaignBench::compare(int iteration, std::optional<int> other,
                                   const std::string& shape) const {
  return compare_traces(store_.iteration(iteration).answer,
                        other ? store_.iteration(*other).answer : seed_, !other, shape);
}

}  // namespace tuner::harness
