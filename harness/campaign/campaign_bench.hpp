#pragma once

#include <mutex>

#include "agent/bench.hpp"
#include "harness/campaign/dispatcher.hpp"
#include "harness/campaign/store.hpp"

namespace tuner::harness {

struct Onlooker {
  std::function<void(const Iteration&)> on_iteration = [](const Iteration&) {};
  std::function<void(const std::string&)> say = [](const std::string&) {};
};

/// The bench of a real campaign. Hold `turn` for every call.
class CampaignBench : public agent::Bench {
 public:
  CampaignBench(const Examiner& examiner, Store& store, Ledger& ledger, const Setup& setup,
                Onlooker onlooker);

  std::mutex& turn() { return turn_; }

  /// Unless that is done. Returns whether it is correct.
  bool judge_seed();

  /// The leader is the best of many noisy scores, so its gain counts only on new samples. A second
  /// measurement that lacks a check is made again, once in each process.
  void confirm_leader();

  /// If that found a fault in it, it counts as a failure from now on, and the next best leads.
  void drop_refuted_leader();

  /// Every lane stops at its next step.
  void halt() { halted_ = true; }

  const agent::Briefing& briefing() const override { return briefing_; }
  const agent::History& history() const override { return history_; }
  agent::Candidate candidate(int iteration) const override;
  std::string report(int iteration) const override;
  int iterations_left() const override;
  void require_budget() const override;
  std::vector<int> submit(const std::vector<agent::Submission>& submissions) override;
  std::vector<agent::SweepPoint> sweep(const std::string& key,
                                       const std::vector<agent::Candidate>& candidates) override;
  std::string build(const agent::Candidate& candidate) override;
  std::string disassemble(const agent::Candidate& candidate,
                          const agent::CodeQuery& query) override;
  std::string query_trace(const agent::TraceQuery& query) const override;
  std::string compare(int iteration, std::optional<int> other,
                      const std::string& shape) const override;
  void meanwhile(const std::function<void()>& work) override;

 private:
  void require_open() const;
  void require_same_reference(const Answer& answer) const;
  void dispatch(const std::vector<Errand>& errands, const Dispatcher::Keep& keep);
  void keep(const agent::Submission& submission, Examined examined,
            const Dispatcher::Commit& commit);
  void note(const agent::Trial& trial);
  void note_all();

  const Examiner& examiner_;
  Store& store_;
  Budget budget_;
  TracerChoice tracer_;
  Onlooker onlooker_;
  agent::Briefing briefing_;
  Dispatcher dispatcher_;
  std::mutex turn_;
  agent::History history_;
  Answer seed_;
  const agent::Trial* leader_ = nullptr;
  const agent::Trial* last_gain_ = nullptr;
  int promised_iterations_ = 0;  ///< Being judged, in any lane.
  std::int64_t promised_points_ = 0;
  bool halted_ = false;
  bool has_confirmed_ = false;
  bool is_in_study_;
};

}  // namespace tuner::harness
