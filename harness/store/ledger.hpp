// Whatever costs tokens, money or GPU time is reserved here first, on disk. So a budget holds even
// if the process dies before it learns the true cost.
#pragma once

#include <functional>
#include <map>

#include "harness/config/setup.hpp"
#include "harness/store/spending.hpp"

namespace tuner::harness {

class CampaignFile;

Spending read_spending(const CampaignFile& file);

/// Call this in the transaction that stores an iteration.
void mark_iteration(const CampaignFile& file);

/// Call this in the transaction that settles the request.
void mark_failure(const CampaignFile& file, const std::string& reason);

/// Returns cumulative token counts: one for each iteration from the seed on, then the current
/// total. Requests that a kill interrupted are left out, since they say nothing about the agent.
std::vector<std::int64_t> read_tokens_by_iteration(const CampaignFile& file);

class Ledger {
 public:
  static constexpr const char* request = "a request to the model";

  /// Earlier unpriced requests are charged at `prices`, since a budget covers the whole campaign.
  Ledger(CampaignFile& file, const Budget& budget, const std::optional<agent::Prices>& prices = {});

  /// The budget must cover `held_back` as well, which is not reserved.
  agent::OrStop<agent::Reservation> reserve(const std::string& purpose, const Cost& at_most,
                                            const Cost& held_back = {});

  /// `with` stores what was paid for, in the same transaction.
  void settle(
      agent::Reservation reservation, const Cost& cost, const std::function<void()>& with = [] {});

  /// Drops a spooled job's reservation from disk, since `resume` reserves it again. It still counts
  /// against the budget in this process.
  void postpone(agent::Reservation reservation);

 private:
  void write(agent::Reservation reservation, const char* state, const Cost& cost) const;
  void count(const Cost& cost, int sign);

  CampaignFile& file_;
  Budget budget_;
  std::int64_t tokens_ = 0;
  double dollars_ = 0;
  double gpu_seconds_ = 0;
  std::map<agent::Reservation, Cost> open_;
};

}  // namespace tuner::harness
