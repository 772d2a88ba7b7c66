#pragma once

#include "agent/agent.hpp"
#include "harness/campaign/campaign_bench.hpp"
#include "harness/campaign/stored_journal.hpp"

namespace tuner::harness {

struct Ending {
  /// From the best to the worst.
  enum class Kind : std::uint8_t { gave_up, spent, waiting, outage };

  Kind kind = Kind::gave_up;
  std::string reason;

  bool is_final() const { return kind <= Kind::spent; }
};

/// It goes on from whatever its store holds, and all goes into the store as it happens.
class Campaign {
 public:
  Campaign(const Examiner& examiner, Store& store, const Setup& setup, Onlooker onlooker = {});

  /// Judges the seed, lets the agent work, and measures the leader against the seed once more, and
  /// then the next best if the leader fails. If the agent's model or the GPU goes away, it still
  /// confirms what it can.
  Ending run(const agent::Agent& agent);

  /// For an agent that is driven from outside. Returns what kept the seed or the step from its end.
  std::optional<Ending> step(const std::function<void(agent::Bench&, agent::Journal&)>& work);

 private:
  std::optional<Ending> attempt(const std::function<void()>& work);
  Ending run_lanes(const agent::Agent& agent);

  Executor& executor_;
  Store& store_;
  Ledger ledger_;
  StoredJournal journal_;
  CampaignBench bench_;
};

}  // namespace tuner::harness
