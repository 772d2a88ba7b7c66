#include "harness/suite/suite.hpp"

#include <fmt/core.h>

#include <future>
#include <numeric>
#include <utility>

#include "harness/report/summary.hpp"
#include "harness/suite/allocation.hpp"
#include "platform/errors.hpp"
#include "platform/parallel.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using agent::Stop;

/// A PyTorch task keeps Python processes ready, and those take a gigabyte together.
constexpr std::size_t campaigns_at_once = 6;
/// These keep none, and mostly wait for their models.
constexpr std::size_t spooled_campaigns_at_once = 12;
constexpr std::chrono::seconds saving_interval{10};
constexpr std::size_t longest_offer_bytes = 600;

int count_iterations(const std::vector<TaskResult>& results) {
  return std::transform_reduce(results.begin(), results.end(), 0, std::plus(),
                               std::mem_fn(&TaskResult::iterations));
}

}  // namespace

SuiteFile Suite::plan(const CampaignOptions& options, AgentSettings agent,
                      const TracerChoice& tracer, const std::string& command) {
  std::optional<std::string> executor = options.executor;
  if (executor) choose_executor(*executor);
  if (executor && is_regular_file(Path(*executor))) executor = absolute(Path(*executor));
  fit_to_budget(agent, options.budget);
  const TemporaryFolder unused;
  make_agent(agent, unused.path());
  return {command, utc_minute(std::time(nullptr)), agent, tracer, executor, options.budget};
}

Suite::Suite(Path folder, const CampaignOptions& options, Say say)
    : folder_(std::move(folder)),
      file_(read_suite(folder_)),
      say_(std::move(say)),
      archive_(folder_, options.archive) {
  if (options.task) throw InputError("--task is for one campaign, and this folder has many");
  set_endpoint(file_.agent, options.endpoint);
  set_prices(file_.agent, options.prices);
  file_.budget.update(options.budget);
  if (options.budget.iterations) fit_round_to_limit(file_, read_task_results(folder_, file_));
  file_.executor =
      plan({{}, options.executor ? options.executor : file_.executor, {}, {}, file_.budget},
           file_.agent, file_.tracer, "")
          .executor;
  if (std::ranges::none_of(file_.tasks, &SuiteTask::is_in_round)) {
    // As for a single campaign, resuming tries each failed confirmation again.
    for (SuiteTask& task : file_.tasks) {
      const std::optional<BestKernel> best = read_task_result(folder_, task).best;
      task.is_in_round = best && best->unconfirmed;
    }
  }
  // A new limit, or a repaired file, may let a task go on that had stopped.
  for (SuiteTask& task : file_.tasks) {
    if (!std::exchange(task.problem, "").empty()) task.is_in_round = true;
    if (options.budget.target || options.budget.plateau) task.ended.clear();
  }
}

CampaignOptions Suite::options_for(const SuiteTask& task, const Budget& budget) const {
  CampaignOptions options{(folder_ / task.file).string(), file_.executor, {}, {}, budget};
  const Path campaign = campaign_folder(folder_, task);
  if (!Store::is_in(campaign)) return options;
  const agent::ModelSettings& model = file_.agent.model;
  if (!model.endpoint.empty()) options.endpoint = model.endpoint;
  if (file_.agent.kind == AgentSettings::Kind::model) options.prices = model.prices;
  if (file_.executor == "spool") {
    options.archive = archive_.find_for(Store::open(campaign).setup().id);
  }
  return options;
}

Stop Suite::run_task(std::size_t index, const std::vector<TaskResult>& results) {
  std::unique_lock lock(mutex_);
  SuiteTask& task = file_.tasks[index];
  save();
  const Path folder = campaign_folder(folder_, task);
  // Earlier seeds may have passed their shares, since a first job's cost can only be guessed.
  if (file_.budget.gpu_minutes && !Store::is_in(folder)) {
    if (const auto used = find_used_limit(file_, read_task_results(folder_, file_))) {
      return {Stop::Kind::budget_used, *used};
    }
  }
  const Budget budget = budget_for_round(file_, results, index);
  lock.unlock();
  const ProgressListener listener{
      [&](const Iteration& iteration) { say(task.name, progress_line(iteration)); },
      [&](const std::string& text) { say(task.name, text); }};
  Stop stop;
  try {
    const CampaignOptions options = options_for(task, budget);
    stop =
        Store::is_in(folder)
            ? CampaignSession(folder, options, listener).run()
            : CampaignSession({options, file_.agent, file_.tracer, folder, file_.command}, listener)
                  .run();
  } catch (const InputError& error) {
    stop = {Stop::Kind::seed_failed, error.what()};
  } catch (const Unavailable& error) {
    stop = {Stop::Kind::outage, error.what()};
  }
  const TaskResult result = read_task_result(folder_, task);
  // A task that has used its share of this round may get more in the next.
  const bool has_used_share =
      stop.kind == Stop::Kind::budget_used && result.iterations >= task.iterations;
  if (stop.kind != Stop::Kind::waiting && !has_used_share) say(task.name, headline(stop.reason));
  lock.lock();
  end_task(task, stop, result);
  save();
  return stop;
}

void Suite::end_task(SuiteTask& task, const Stop& stop, const TaskResult& result) const {
  task.is_in_round = stop.kind == Stop::Kind::waiting;
  if (stop.kind == Stop::Kind::seed_failed || stop.kind == Stop::Kind::outage) {
    task.problem = stop.reason;
  }
  const Budget& budget = file_.budget;
  const bool has_target =
      budget.target && result.best && result.best->speedup_vs_reference >= *budget.target;
  const bool has_plateau = budget.plateau && result.iterations_without_gain >= *budget.plateau;
  // With no iteration to use, an agent stops before it has shown whether it has any idea.
  const bool is_done = stop.kind == Stop::Kind::agent_done && result.iterations < task.iterations;
  if (stop.is_final() && (is_done || has_target || has_plateau)) task.ended = stop.reason;
}

std::optional<Stop> Suite::run_round() {
  const std::vector<TaskResult> results = read_task_results(folder_, file_);
  std::vector<std::optional<Stop>> stops(results.size());
  const std::size_t at_once =
      file_.executor == "spool" ? spooled_campaigns_at_once : campaigns_at_once;
  auto round = std::async(std::launch::async, for_each_in_parallel, results.size(), at_once,
                          [&](std::size_t index) {
                            if (results[index].task.is_in_round) {
                              stops[index] = run_task(index, results);
                            }
                          });
  while (round.wait_for(saving_interval) != std::future_status::ready) {
    const std::scoped_lock lock(mutex_);
    save();
  }
  round.get();
  std::optional<Stop> worst;
  for (const std::optional<Stop>& stop : stops) {
    const bool is_kept = worst && worst->kind == Stop::Kind::waiting;
    if (stop && !stop->is_final() && !is_kept) worst = stop;
  }
  return worst;
}

void Suite::offer_winners() {
  if (!file_.has_weights() || file_.agent.kind != AgentSettings::Kind::model) return;
  for (SuiteTask& task : file_.tasks) {
    const std::optional<BestKernel> best = read_task_result(folder_, task).best;
    if (!best || best->unconfirmed || best->iteration <= task.offered_iteration) continue;
    task.offered_iteration = best->iteration;
    const std::string offer = fmt::format(
        "This note is from tuner. On {}, another kernel of the same program, this gave {:.2f}x "
        "over the seed: {}",
        task.name, best->speedup_vs_seed, clip(best->hypothesis, longest_offer_bytes));
    for (const SuiteTask& other : file_.tasks) {
      const Path campaign = campaign_folder(folder_, other);
      if (&other != &task && other.can_go_on() && Store::is_in(campaign)) {
        Store::add_hint(campaign, offer);
      }
    }
  }
}

bool Suite::start_round(std::size_t most_tasks) {
  const std::vector<TaskResult> results = read_task_results(folder_, file_);
  const std::vector<int> given = allocate_iterations(file_, results, most_tasks);
  for (std::size_t index = 0; index < given.size(); ++index) {
    file_.tasks[index].iterations = results[index].iterations + given[index];
    file_.tasks[index].is_in_round = given[index] > 0;
  }
  return std::ranges::any_of(file_.tasks, &SuiteTask::is_in_round);
}

Stop Suite::advance() {
  std::optional<Stop> outage;
  Stop stop{Stop::Kind::agent_done, "every task has ended"};
  // A task's part of what is left may not cover one request, though all of it would.
  std::size_t most_tasks = file_.tasks.size();
  for (bool is_own_round = false;; is_own_round = true) {
    const int before = count_iterations(read_task_results(folder_, file_));
    const auto able_before = std::ranges::count_if(file_.tasks, &SuiteTask::can_go_on);
    if (const auto blocked = run_round()) outage = blocked;
    if (outage && outage->kind == Stop::Kind::waiting) break;
    offer_winners();
    const std::vector<TaskResult> results = read_task_results(folder_, file_);
    const bool is_stalled =
        is_own_round && count_iterations(results) == before &&
        std::ranges::count_if(file_.tasks, &SuiteTask::can_go_on) == able_before;
    std::optional<std::string> used = find_used_limit(file_, results);
    if (is_stalled && std::exchange(most_tasks, 1) == 1 && !used) {
      used = "what is left of the budget covers no iteration";
    }
    if (used) stop = {Stop::Kind::budget_used, *used};
    if (used || !start_round(most_tasks)) break;
  }
  stop = outage.value_or(stop);
  if (stop.kind == Stop::Kind::waiting && file_.executor == "spool") {
    stop.reason = SharedArchive::describe_wait(folder_);
  }
  file_.stopped = stop.reason;
  save();
  return stop;
}

void Suite::save() {
  const Clock::time_point now = Clock::now();
  file_.seconds += std::chrono::duration<double>(now - std::exchange(saved_at_, now)).count();
  write_suite(folder_, file_);
}

void Suite::say(const std::string& task, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  for (const std::string_view line : split_lines(text)) {
    say_(fmt::format("{:<24} {}\n", task, line));
  }
}

}  // namespace tuner::harness
