#include "harness/campaign/sitting.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>

#include "harness/campaign/campaign_file.hpp"
#include "harness/campaign/morning.hpp"
#include "harness/campaign/outcome.hpp"
#include "harness/campaign/stored_task.hpp"
#include "harness/config/kernel_file.hpp"
#include "platform/errors.hpp"
#include "platform/outputs.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

constexpr const char* report_name = "report.txt";

Path new_folder(const std::string& task, std::time_t now) {
  const std::string stem = fmt::format("runs/{}-{:%Y%m%d-%H%M%S}", task, fmt::localtime(now));
  Path folder = stem;
  for (int copy = 2; exists(folder); ++copy) folder = fmt::format("{}-{}", stem, copy);
  return folder;
}

}  // namespace

Sitting::Sitting(const Start& start, const Onlooker& onlooker, std::optional<Loan> loan)
    : say_(onlooker.say) {
  setup_ = {new_id(), "", start.agent, {}, {}, start.tracer};
  if (loan) setup_.study = loan->study;
  task_ = load_task(start.terms.task.value_or(""));
  setup_.task_file = task_to_store(start.terms.task.value_or(""));
  const std::time_t now = std::time(nullptr);
  folder_ = start.folder.value_or(new_folder(task_.name, now));
  require_room(folder_, task_);
  header_.gpu = stand_in_gpu(task_.fixture());
  setup_.budget = Budget::usual(start.terms.budget.iterations.value_or(task_.iterations));
  take_terms(start.terms, onlooker, std::move(loan));
  const Executor& executor = *venue_->executor;
  header_ = {task_.name,           task_.fingerprint(),         describe(task_), agent_->name(),
             executor.gpu(),       venue_->toolchain.version(), start.command,   utc_minute(now),
             executor.recording(), task_.file_hashes()};
  store_ = std::make_unique<Store>(Store::create(folder_, header_, setup_to_store()));
  campaign_ = std::make_unique<Campaign>(*examiner_, *store_, setup_, onlooker);
}

Sitting::Sitting(const Path& folder, const Terms& terms, const Onlooker& onlooker,
                 std::optional<Loan> loan)
    : say_(onlooker.say), folder_(folder), store_(std::make_unique<Store>(Store::take(folder))) {
  header_ = store_->header();
  setup_ = store_->setup();
  if (setup_.study != (loan ? loan->study : "")) {
    throw InputError(folder.string() +
                     (loan ? ": is no run of this study"
                           : ": is one run of a study; resume the study's folder"));
  }
  const std::string task = terms.task ? *terms.task : find_stored_task(setup_.task_file);
  task_ = load_stored_task(task, header_);
  setup_.task_file = task_to_store(task);
  take_terms(terms, onlooker, std::move(loan));
  if (!store_->history().empty()) venue_->require_comparable(header_);
  header_.gpu = venue_->executor->gpu();
  header_.recording = venue_->executor->recording();
  header_.toolkit = venue_->toolchain.version();
  store_->reopen(header_, setup_to_store());
  campaign_ = std::make_unique<Campaign>(*examiner_, *store_, setup_, onlooker);
}

void Sitting::require_room(const Path& folder, const TaskFile& task) {
  CampaignFile::require_none_in(folder);
  require_free(folder, {winner_file_name(task), report_name});
}

void Sitting::take_terms(const Terms& terms, const Onlooker& onlooker, std::optional<Loan> loan) {
  setup_.budget.update(terms.budget);
  if (terms.executor) setup_.executor = choose_executor(*terms.executor);
  if (loan) setup_.executor = loan->settings;
  if (store_) set_endpoint(setup_.agent, terms.endpoint);
  set_prices(setup_.agent, terms.prices);
  fit_to_budget(setup_.agent, setup_.budget);
  agent_ = make_agent(setup_.agent, folder_);

  const Fixture fixture = task_.fixture();
  venue_ = std::make_unique<Venue>(
      fixture, loan ? std::move(loan->executor)
                    : make_executor_for(folder_, fixture, setup_.executor, terms.archive, header_,
                                        onlooker.say));
  examiner_ = std::make_unique<Examiner>(task_, venue_->toolchain, *venue_->executor, setup_.id);
}

Setup Sitting::setup_to_store() const {
  Setup setup = setup_;
  setup.agent = agent_to_store(setup.agent);
  return setup;
}

Path Sitting::winner_file() const { return OutputFolder(folder_).find(winner_file_name(task_)); }

Path Sitting::report_file() const { return OutputFolder(folder_).find(report_name); }

bool Sitting::is_earlier_winner(const Bytes& text) const {
  return std::ranges::any_of(store_->history(), [&](const agent::Trial& trial) {
    // The line of knobs is cheap to compare, and a patch is not.
    return text.starts_with(kernel_file_text({"", trial.knobs})) &&
           text == winner_file_text(
                       task_, store_->iteration(trial.number, Store::Traces::without).candidate);
  });
}

void Sitting::say_if_renamed(const Path& name, const Path& written) const {
  if (written.filename() == name) return;
  say_(fmt::format("{} is not as tuner wrote it, so it stays. The new one is {}\n",
                   (folder_ / name).string(), written.string()));
}

Ending Sitting::run() {
  Ending ending = campaign_->run(*agent_);
  const CampaignRecord record = store_->load();
  const OutputFolder outputs(folder_);
  // The winner comes first, since the report names its file.
  if (const auto outcome = find_outcome(record)) {
    const Path name = winner_file_name(task_);
    say_if_renamed(name, outputs.write(name, winner_file_text(task_, outcome->best->candidate),
                                       std::bind_front(&Sitting::is_earlier_winner, this)));
  }
  say_if_renamed(report_name, outputs.write_report(report_name, morning_text(record, *store_)));
  return ending;
}

}  // namespace tuner::harness
