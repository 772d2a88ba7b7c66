// Reads and writes a campaign's results in its database. docs/reference/formats.md describes the
// tables.
#pragma once

#include <functional>
#include <memory>

#include "harness/store/record.hpp"

namespace tuner::harness {

class CampaignFile;

class Store {
 public:
  /// These throw InputError as CampaignFile does. `create` and `take` lock the campaign in order to
  /// run it; `open` is read-only.
  static Store create(const Path& folder, const Header& header, const Setup& setup);
  static Store take(const Path& folder);
  static Store open(const Path& folder);

  static bool is_in(const Path& folder);
  static void add_hint(const Path& folder, const std::string& text);

  CampaignFile& file() const { return *file_; }

  // Each of these runs its own transaction.
  void reopen(const Header& header, const Setup& setup);
  void finish(const std::string& stopped);
  /// Drops the traces of all iterations but the seed and the leader. Their reports stay.
  void compact();

  // Call these inside a transaction. `job_key` is empty if no job ran. `step` is the key from
  // `step_of`, by which the result is found again.
  void add(const Iteration& iteration, const agent::Trial& trial, const std::string& step,
           const std::string& job_key);
  void add(const agent::SweepPoint& point, const std::string& source, const Answer& answer,
           const std::string& step, const std::string& job_key);
  void add_experiment(const std::string& report, const Answer& answer, const std::string& step,
                      const std::string& job_key);
  /// Passing nullopt clears the confirmation, as is needed when the leader changes.
  void set_confirmation(const std::optional<Answer>& answer, const std::string& job_key = "");
  /// Moves the failed confirmation to the leader's iteration. `trial` is the leader, as a failure.
  void refute(const agent::Trial& trial);

  Header header() const;
  Setup setup() const;
  bool is_running() const;  ///< Returns whether another process is running the campaign.
  agent::History history() const;
  CampaignRecord load() const;

  enum class Traces : std::uint8_t { with, without };
  Iteration iteration(int number, Traces traces = Traces::with) const;
  std::optional<int> find_iteration(const std::string& step) const;
  std::optional<agent::SweepPoint> find_sweep_point(const std::string& step) const;
  /// Returns its report. The campaign must be open to run.
  std::optional<std::string> find_experiment(const std::string& step) const;
  std::optional<Answer> find_answer(const std::string& job_key) const;
  std::optional<Answer> confirmation() const;
  std::int64_t sweep_points() const;
  std::vector<std::string> hints() const;

 private:
  explicit Store(std::shared_ptr<CampaignFile> file) : file_(std::move(file)) {}

  std::int64_t insert(Answer answer, const std::string& job_key);
  std::string insert(const std::string& source);
  std::optional<Answer> find_refutation(int number) const;
  std::vector<int> refuted() const;
  Answer load_answer(const std::string& id, Traces traces = Traces::with) const;

  std::shared_ptr<CampaignFile> file_;
};

}  // namespace tuner::harness
