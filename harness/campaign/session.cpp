#include "harness/campaign/session.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>

#include "harness/report/campaign_report.hpp"
#include "harness/report/outcome.hpp"
#include "harness/store/campaign_file.hpp"
#include "harness/store/stored_task.hpp"
#include "harness/task/kernel_file.hpp"
#include "harness/task/task_text.hpp"
#include "platform/errors.hpp"
#include "platform/storage/outputs.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

constexpr const char* report_name = "report.txt";

}  // namespace

Path new_run_folder(const std::string& task) {
  const std::time_t now = std::time(nullptr);
  const std::string stem = fmt::format("runs/{}-{:%Y%m%d-%H%M%S}", task, fmt::localtime(now));
  Path folder = stem;
  for (int copy = 2; exists(folder); ++copy) folder = fmt::format("{}-{}", stem, copy);
  return folder;
}

CampaignSession::CampaignSession(const Start& start, const ProgressListener& listener,
                                 std::optional<StudyShare> share)
    : say_(listener.say) {
  setup_ = {new_id(), "", start.agent, {}, {}, start.tracer};
  if (share) setup_.study = share->study;
  task_ = share ? *share->task : load_task(start.options.task.value_or(""));
  setup_.task_file = task_to_store(start.options.task.value_or(""));
  const std::time_t now = std::time(nullptr);
  folder_ = start.folder.value_or(new_run_folder(task_.name));
  require_room(folder_, task_);
  header_.gpu = stand_in_gpu(task_.portable());
  setup_.budget = Budget::usual(start.options.budget.iterations.value_or(task_.iterations));
  apply(start.options, listener, std::move(share));
  const Executor& executor = *target_->executor;
  header_ = {task_.name,          task_.fingerprint(),     describe(task_),
             agent_->name(),      executor.gpu(),          target_->toolchain.version(),
             start.command,       utc_minute(now),         executor.recording(),
             task_.file_hashes(), task_.project != nullptr};
  store_ = std::make_unique<Store>(Store::create(folder_, header_, setup_to_store()));
  campaign_ = std::make_unique<Campaign>(*evaluator_, *store_, setup_, listener);
}

CampaignSession::CampaignSession(const Path& folder, const CampaignOptions& options,
                                 const ProgressListener& listener, std::optional<StudyShare> share)
    : say_(listener.say), folder_(folder), store_(std::make_unique<Store>(Store::take(folder))) {
  header_ = store_->header();
  setup_ = store_->setup();
  if (setup_.study != (share ? share->study : "")) {
    throw InputError(folder.string() +
                     (share ? ": is no run of this study"
                            : ": is one run of a study; resume the study's folder"));
  }
  const std::string task = options.task ? *options.task : find_stored_task(setup_.task_file);
  task_ = share ? *share->task : load_stored_task(task, header_);
  setup_.task_file = task_to_store(task);
  apply(options, listener, std::move(share));
  if (!store_->history().empty()) target_->require_comparable(header_);
  header_.gpu = target_->executor->gpu();
  header_.recording = target_->executor->recording();
  header_.toolkit = target_->toolchain.version();
  store_->reopen(header_, setup_to_store());
  campaign_ = std::make_unique<Campaign>(*evaluator_, *store_, setup_, listener);
}

void CampaignSession::require_room(const Path& folder, const TaskFile& task) {
  CampaignFile::require_none_in(folder);
  require_free(folder, {winner_file_name(task.project != nullptr, task.seed.text), report_name});
}

void CampaignSession::apply(const CampaignOptions& options, const ProgressListener& listener,
                            std::optional<StudyShare> share) {
  setup_.budget.update(options.budget);
  if (options.executor) setup_.executor = choose_executor(*options.executor);
  if (share) {
    setup_.executor = share->settings;
    setup_.has_kind_guides = share->has_kind_guides;
    setup_.is_single_step = share->is_single_step;
  }
  if (store_) set_endpoint(setup_.agent, options.endpoint);
  set_prices(setup_.agent, options.prices);
  fit_to_budget(setup_.agent, setup_.budget);
  agent_ = make_agent(setup_.agent, folder_);

  const PortableTask portable = task_.portable();
  target_ = std::make_unique<Target>(
      portable, share ? std::move(share->executor)
                      : make_executor_for(folder_, portable, setup_.executor, options.archive,
                                          header_, listener.say));
  evaluator_ =
      std::make_unique<Evaluator>(task_, target_->toolchain, *target_->executor, setup_.id);
}

Setup CampaignSession::setup_to_store() const {
  Setup setup = setup_;
  setup.agent = agent_to_store(setup.agent);
  return setup;
}

Path CampaignSession::winner_file() const {
  const CampaignRecord record = store_->load();
  const auto outcome = find_outcome(record);
  const std::string& source = outcome ? outcome->best->candidate.source : task_.seed.text;
  return OutputFolder(folder_).find(winner_file_name(task_.project != nullptr, source));
}

Path CampaignSession::report_file() const { return OutputFolder(folder_).find(report_name); }

bool CampaignSession::is_earlier_winner(const Bytes& text) const {
  return std::ranges::any_of(store_->history(), [&](const agent::Trial& trial) {
    // Compare the line of knobs first, since building the full text of a patch is slow.
    return split(text, "\n").front().ends_with(agent::describe(trial.knobs)) &&
           text == winner_file_text(
                       task_, store_->iteration(trial.number, Store::Traces::without).candidate);
  });
}

void CampaignSession::say_if_renamed(const Path& name, const Path& written) const {
  if (written.filename() == name) return;
  say_(fmt::format("{} is not as tuner wrote it, so it stays. The new one is {}\n",
                   (folder_ / name).string(), written.string()));
}

agent::Stop CampaignSession::run() {
  agent::Stop stop = campaign_->run(*agent_);
  const CampaignRecord record = store_->load();
  const OutputFolder outputs(folder_);
  // The winner comes first, since the report names its file.
  if (const auto outcome = find_outcome(record)) {
    const Path name = winner_file_name(task_.project != nullptr, outcome->best->candidate.source);
    say_if_renamed(name, outputs.write(name, winner_file_text(task_, outcome->best->candidate),
                                       std::bind_front(&CampaignSession::is_earlier_winner, this)));
    // An earlier winner in the other language would pass for the best.
    outputs.withdraw(name == python_winner_file ? cuda_winner_file : python_winner_file);
  }
  say_if_renamed(report_name,
                 outputs.write_report(report_name, campaign_report_text(record, *store_)));
  return stop;
}

}  // namespace tuner::harness
