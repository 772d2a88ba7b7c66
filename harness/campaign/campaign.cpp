#include "harness/campaign/campaign.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <utility>

#include "harness/campaign/steps.hpp"
#include "harness/job/regressions.hpp"
#include "harness/report/experiment_report.hpp"
#include "harness/store/campaign_file.hpp"

namespace tuner::harness {
namespace {

using agent::Proposal;
using agent::Stop;

/// The running time is stored at this interval, which bounds how much of it a kill can lose.
constexpr std::chrono::seconds heartbeat{10};

/// Confirmations ignore the time budget, and one bug can affect every leader of a lineage, so their
/// number is capped.
constexpr int most_confirmations = 5;

class SeedProposer : public agent::Proposer {
 public:
  explicit SeedProposer(agent::Candidate seed) : seed_(std::move(seed)) {}

  agent::OrStop<Proposal> propose() override {
    if (std::exchange(has_proposed_, true)) return Stop();
    return Proposal{Proposal::Kind::iterations, {{"seed", seed_, "the seed"}}};
  }

 private:
  agent::Candidate seed_;
  bool has_proposed_ = false;
};

agent::SweepPoint as_sweep_point(const agent::Trial& trial) {
  return {trial.knobs, trial.score,
          trial.score ? "" : name_of(trial.verdict) + ": " + trial.complaint};
}

}  // namespace

//   task -> build -> judge -> trace -> diagnose -> agent -> next candidate
//             ^                                                   |
//             +---------------------------------------------------+
Stop Campaign::loop(agent::Proposer& proposer) {
  for (;;) {
    // The agent reads the reports so far, and proposes the next candidates.
    const agent::OrStop<Proposal> proposed = proposer.propose();
    if (const auto* stop = std::get_if<Stop>(&proposed)) return *stop;
    const auto& proposal = std::get<Proposal>(proposed);
    if (const auto stop = state_.reserve(proposal)) return *stop;

    // All candidates are built in parallel.
    JobQueue jobs(evaluator_, gpu_budget_, state_, plan_jobs(proposal, state_, setup_));
    for (std::size_t left = proposal.submissions.size();
         const auto& submission : proposal.submissions) {
      // A worker on the GPU judges and traces each one.
      const agent::OrStop<FinishedJob> finished = jobs.next();
      if (const auto* stop = std::get_if<Stop>(&finished)) {
        // A spooled job keeps its iteration reserved, so that no other proposer spends it.
        if (stop->kind != Stop::Kind::waiting) state_.release(proposal.kind, left);
        return *stop;
      }
      const auto& job = std::get<FinishedJob>(finished);
      require_same_reference(job.evaluation.answer, state_, store_.header());

      // Its traces become a report, which is stored for the agent.
      if (proposal.kind == Proposal::Kind::experiment) {
        store_experiment(submission, job);
      } else {
        store(proposal.kind, submission,
              diagnose(submission, job.evaluation, state_, setup_.tracer), job);
      }
      --left;
    }
  }
}

Campaign::Campaign(const Evaluator& evaluator, Store& store, const Setup& setup,
                   ProgressListener listener)
    : evaluator_(evaluator),
      store_(store),
      setup_(setup),
      listener_(std::move(listener)),
      ledger_(store.file(), setup.budget, setup.agent.model.prices),
      gpu_budget_(store.file(), ledger_),
      journal_(store, ledger_, listener_.say),
      state_(evaluator, store, setup) {}

Stop Campaign::run(const agent::Agent& agent) {
  Stop stop;
  for (int tries = 0; tries < most_confirmations; ++tries) {
    const MaybeStop without_seed = locked([&] { return judge_seed(); });
    // After a refutation the agent runs again, since its target may no longer be reached.
    const bool is_blocked = !stop.is_final();
    if (!is_blocked) stop = without_seed ? *without_seed : run_proposers(agent);
    if (stop.kind == Stop::Kind::waiting || setup_.is_single_step) break;
    const MaybeStop unconfirmed = locked([&] { return confirm_leader(); });
    if (unconfirmed && unconfirmed->kind > stop.kind) stop = *unconfirmed;
    if (!refutes_leader(store_.confirmation())) break;
  }
  if (stop.kind != Stop::Kind::outage) evaluator_.executor().tidy_up();
  store_.finish(stop.reason);
  return stop;
}

Stop Campaign::run(agent::Proposer& proposer) {
  if (const MaybeStop stop = locked([&] { return judge_seed(); })) return *stop;
  return locked([&] { return loop(proposer); }).value_or(Stop());
}

void Campaign::store(Proposal::Kind kind, const agent::Submission& submission,
                     const Iteration& iteration, const FinishedJob& job) {
  const agent::Trial trial = summarize(iteration, submission);
  const std::string step = step_of(submission);
  const std::string& job_key = job.evaluation.job_key;
  const bool is_sweep = kind == Proposal::Kind::sweep;
  const bool takes_lead = state_.leader() != nullptr && trial.score > state_.leader()->score;
  gpu_budget_.settle(job.reservation, JobKind::screening, iteration.answer.seconds, [&] {
    if (is_sweep) {
      store_.add(as_sweep_point(trial), iteration.candidate.source, iteration.answer, step,
                 job_key);
    } else {
      store_.add(iteration, trial, step, job_key);
      if (takes_lead) store_.set_confirmation(std::nullopt);
    }
  });
  state_.release(kind, 1);
  if (is_sweep) {
    listener_.say(
        fmt::format("sweep  {}  {}\n",
                    trial.score ? fmt::format("{:.3f}x", *trial.score) : name_of(trial.verdict),
                    agent::describe(trial.knobs)));
  } else {
    state_.add(trial, iteration.answer);
    listener_.on_iteration(iteration);
  }
}

void Campaign::store_experiment(const agent::Submission& submission, const FinishedJob& job) {
  const Answer& answer = job.evaluation.answer;
  const std::string report = write_experiment_report(answer, submission.parent);
  gpu_budget_.settle(job.reservation, JobKind::screening, answer.seconds, [&] {
    store_.add_experiment(report, answer, step_of(submission), job.evaluation.job_key);
  });
  listener_.say(fmt::format("experiment on iteration {}\n", submission.parent));
}

Campaign::MaybeStop Campaign::judge_seed() {
  if (state_.history().empty()) {
    SeedProposer seed(evaluator_.task().seed_candidate());
    Stop stop = loop(seed);
    if (state_.history().empty()) return stop;
  }
  if (!state_.history().front().score) return Stop{Stop::Kind::seed_failed, "the seed failed"};
  drop_refuted_leader();
  return std::nullopt;
}

Stop Campaign::run_proposers(const agent::Agent& agent) {
  const auto run_one = [&](int index) {
    const MaybeStop stop =
        locked([&] { return loop(*agent.make_proposer(state_, journal_, index)); });
    const std::scoped_lock lock(state_.mutex());
    if (stop && stop->kind == Stop::Kind::outage) state_.halt();
    return stop.value_or(Stop());
  };
  std::vector<std::future<Stop>> threads(static_cast<std::size_t>(agent.proposers()));
  for (int index = 0; std::future<Stop>& thread : threads) {
    thread = std::async(std::launch::async, run_one, index++);
  }
  std::vector<Stop> stops;
  for (std::future<Stop>& thread : threads) {
    while (thread.wait_for(heartbeat) != std::future_status::ready) {
      locked([&] {
        store_.file().save_running_time();
        return std::nullopt;
      });
    }
    stops.push_back(thread.get());
  }
  if (stops.empty()) return {Stop::Kind::agent_done, "the outside agent has finished"};
  return std::ranges::max(stops, {}, &Stop::kind);
}

/// The leader is the best of many noisy scores, so its gain must be confirmed on fresh samples.
Campaign::MaybeStop Campaign::confirm_leader() {
  const std::optional<Answer> earlier = store_.confirmation();
  const auto request = plan_confirmation(state_, earlier);
  if (!request || (earlier && has_confirmed_)) return std::nullopt;
  listener_.say("Measuring the seed and the leader again.\n");
  auto finished = JobQueue(evaluator_, gpu_budget_, state_, {*request}).next();
  if (const auto* stop = std::get_if<Stop>(&finished)) return *stop;
  auto& job = std::get<FinishedJob>(finished);
  Answer& answer = job.evaluation.answer;
  require_same_reference(answer, state_, store_.header());
  refuse_regression(answer, leader_index, seed_index);
  gpu_budget_.settle(job.reservation, JobKind::confirming, answer.seconds,
                     [&] { store_.set_confirmation(answer, job.evaluation.job_key); });
  has_confirmed_ = true;
  return std::nullopt;
}

/// A leader that failed its confirmation counts as a failure from then on.
void Campaign::drop_refuted_leader() {
  const std::optional<Answer> second = store_.confirmation();
  if (!second || !refutes_leader(second)) return;
  agent::Trial trial = *state_.leader();
  trial.score.reset();
  trial.verdict = second->verdict;
  trial.complaint = "failed its second check: " + headline(second->reason);
  store_.file().transact([&] { store_.refute(trial); });
  listener_.say(fmt::format("Iteration {} {}\n", trial.number, trial.complaint));
  state_.replace(trial);
}

Campaign::MaybeStop Campaign::locked(const std::function<MaybeStop()>& step) {
  const std::scoped_lock lock(state_.mutex());
  try {
    return step();
  } catch (const Unavailable& error) {
    return Stop{Stop::Kind::outage, error.what()};
  } catch (...) {
    state_.halt();
    throw;
  }
}

}  // namespace tuner::harness
