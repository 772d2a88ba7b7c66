#pragma once

#include "agent/interface/journal.hpp"
#include "harness/store/ledger.hpp"
#include "harness/store/store.hpp"

namespace tuner::harness {

/// Stores an agent's journal in the campaign's database.
class StoredJournal : public agent::Journal {
 public:
  /// `say` gets a line for each request that fails.
  StoredJournal(Store& store, Ledger& ledger, std::function<void(const std::string&)> say)
      : store_(store), ledger_(ledger), say_(std::move(say)) {}

  std::optional<std::string> state(int proposer) const override;
  std::vector<agent::Message> messages(int proposer, int conversation) const override;
  void add(const agent::Entry& entry) override;
  std::vector<std::string> hints() const override { return store_.hints(); }
  agent::OrStop<agent::Reservation> reserve(const agent::Usage& at_most) override {
    return ledger_.reserve(Ledger::request, {at_most});
  }
  void settle(const agent::Settlement& settlement) override {
    settle_with(settlement, [] {});
  }

 private:
  void settle_with(const agent::Settlement& settlement, const std::function<void()>& write);

  Store& store_;
  Ledger& ledger_;
  std::function<void(const std::string&)> say_;
};

}  // namespace tuner::harness
