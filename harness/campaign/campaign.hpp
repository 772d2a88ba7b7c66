#pragma once

#include "agent/interface/agent.hpp"
#include "harness/campaign/job_queue.hpp"
#include "harness/campaign/stored_journal.hpp"

namespace tuner::harness {

struct ProgressListener {
  std::function<void(const Iteration&)> on_iteration = [](const Iteration&) {};
  std::function<void(const std::string&)> say = [](const std::string&) {};
};

/// A campaign continues from whatever its store holds, and stores each result as it arrives.
class Campaign {
 public:
  Campaign(const Evaluator& evaluator, Store& store, const Setup& setup,
           ProgressListener listener = {});

  /// Judges the seed, runs the agent, and confirms the leader. If the leader fails confirmation,
  /// the next best takes its place. Confirmation is attempted even after an outage.
  agent::Stop run(const agent::Agent& agent);

  /// Judges the seed and runs one proposer, with no confirmation. This is for an MCP client.
  agent::Stop run(agent::Proposer& proposer);

  agent::Environment& environment() { return state_; }
  agent::Journal& journal() { return journal_; }

 private:
  using MaybeStop = std::optional<agent::Stop>;

  /// Call with the state's mutex held. The proposer and the job queue release it while they wait.
  agent::Stop loop(agent::Proposer& proposer);
  void store(agent::Proposal::Kind kind, const agent::Submission& submission,
             const Iteration& iteration, const FinishedJob& job);
  void store_experiment(const agent::Submission& submission, const FinishedJob& job);

  MaybeStop judge_seed();
  agent::Stop run_proposers(const agent::Agent& agent);
  MaybeStop confirm_leader();
  void drop_refuted_leader();

  /// Holds the state's mutex during `step`, and returns an outage as a value.
  MaybeStop locked(const std::function<MaybeStop()>& step);

  const Evaluator& evaluator_;
  Store& store_;
  Setup setup_;
  ProgressListener listener_;
  Ledger ledger_;
  GpuBudget gpu_budget_;
  StoredJournal journal_;
  CampaignState state_;
  bool has_confirmed_ = false;  ///< An incomplete confirmation is repeated once in each process.
};

}  // namespace tuner::harness
