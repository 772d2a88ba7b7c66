// campaign.sqlite. Each step is one transaction, so a campaign that is cut short keeps all that it
// finished. docs/formats.md describes the tables.
#pragma once

#include <optional>
#include <string>

#include "harness/campaign/record.hpp"
#include "platform/sqlite.hpp"

namespace tuner::harness {

class Store {
 public:
  /// Throws InputError if the folder already holds a campaign.
  static Store create(const Path& folder, const Header& header);

  /// Throws InputError if it holds none, or a damaged one, or one of a later release.
  static Store open(const Path& folder);

  /// `job_key` is empty if no GPU was asked.
  void add(const Iteration& iteration, const std::string& job_key);
  void add_message(const std::string& role, const std::string& json);
  void add_confirmation(const Answer& answer, const std::string& job_key);
  void finish(const std::string& stopped);

  Header header() const;
  CampaignRecord load() const;
  std::optional<Answer> find_answer(const std::string& job_key) const;

 private:
  Store(const Path& folder, Database::Access access);

  std::int64_t insert(Answer answer, const std::string& job_key);
  Answer load_answer(const std::string& id) const;

  Path file_;
  Database database_;
};

}  // namespace tuner::harness
