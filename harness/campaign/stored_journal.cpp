#include "harness/campaign/stored_journal.hpp"

#include <algorithm>

#include "harness/store/campaign_file.hpp"

namespace tuner::harness {

std::optional<std::string> StoredJournal::state(int proposer) const {
  const auto rows =
      store_.file().query("SELECT state FROM lanes WHERE lane = ?", {std::int64_t{proposer}});
  return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
}

std::vector<agent::Message> StoredJournal::messages(int proposer, int conversation) const {
  std::vector<agent::Message> found;
  for (Database::Row& row : store_.file().query(
           "SELECT role, json FROM messages WHERE lane = ? AND conversation = ? ORDER BY id",
           {std::int64_t{proposer}, std::int64_t{conversation}})) {
    found.push_back({std::move(row[0]), std::move(row[1])});
  }
  return found;
}

void StoredJournal::add(const agent::Entry& entry) {
  CampaignFile& file = store_.file();
  const auto write = [&] {
    file.query("INSERT OR REPLACE INTO lanes VALUES (?, ?)",
               {std::int64_t{entry.proposer}, entry.state});
    for (const agent::Message& message : entry.messages) {
      file.query(
          "INSERT INTO messages VALUES (NULL, (SELECT max(number) FROM iterations), ?, ?, ?, ?)",
          {message.role, message.json, std::int64_t{entry.proposer},
           std::int64_t{entry.conversation}});
    }
  };
  if (entry.settlement) {
    settle_with(*entry.settlement, write);
  } else {
    file.transact(write);
  }
}

void StoredJournal::settle_with(const agent::Settlement& settlement,
                                const std::function<void()>& write) {
  std::string failure = settlement.failure;
  std::ranges::replace_if(
      failure, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  ledger_.settle(settlement.reservation, {settlement.usage}, [&] {
    write();
    if (!failure.empty()) mark_failure(store_.file(), failure);
  });
  if (!failure.empty()) say_("A request failed: " + failure + '\n');
}

}  // namespace tuner::harness
