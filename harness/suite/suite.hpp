// Runs the campaigns of many tasks under one budget. Each is an ordinary campaign in its own
// folder.
#pragma once

#include <mutex>

#include "harness/campaign/session.hpp"
#include "harness/executors/spool.hpp"
#include "harness/suite/task_result.hpp"

namespace tuner::harness {

class Suite {
 public:
  using Say = std::function<void(const std::string&)>;

  /// Throws InputError if the agent cannot work, or does not fit the budget.
  static SuiteFile plan(const CampaignOptions& options, AgentSettings agent,
                        const TracerChoice& tracer, const std::string& command);

  /// Continues the suite in `folder`, which the caller has locked. Options that are set replace the
  /// stored ones. `say` is called by one thread at a time.
  Suite(Path folder, const CampaignOptions& options, Say say);

  /// Runs rounds until the budget is used, every task has ended, or the tasks must wait.
  agent::Stop advance();

 private:
  using Clock = std::chrono::steady_clock;

  /// Returns the worst stop of a task that is still in the round.
  std::optional<agent::Stop> run_round();
  agent::Stop run_task(std::size_t index, const std::vector<TaskResult>& results);
  CampaignOptions options_for(const SuiteTask& task, const Budget& budget) const;
  void end_task(SuiteTask& task, const agent::Stop& stop, const TaskResult& result) const;
  void offer_winners();
  bool start_round(std::size_t most_tasks);
  void save();
  void say(const std::string& task, const std::string& text);

  Path folder_;
  SuiteFile file_;
  Say say_;
  SharedArchive archive_;
  std::mutex mutex_;  ///< During a round, it guards `file_`, `saved_at_` and `say_`.
  Clock::time_point saved_at_ = Clock::now();
};

}  // namespace tuner::harness
