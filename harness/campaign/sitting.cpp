#include "harness/campaign/sitting.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <random>

#include "harness/campaign/morning.hpp"
#include "harness/campaign/outcome.hpp"
#include "harness/config/kernel_file.hpp"
#include "harness/config/setting.hpp"
#include "harness/jobs/spool.hpp"
#include "harness/machine/installation.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using ExecutorKind = ExecutorSettings::Kind;

constexpr int sweep_points_for_each_iteration = 8;
constexpr std::int64_t budgeted_reply_tokens = 16'000;

Path new_folder(const std::string& task, std::time_t now) {
  const std::string stem = fmt::format("runs/{}-{:%Y%m%d-%H%M%S}", task, fmt::localtime(now));
  Path folder = stem;
  for (int copy = 2; exists(folder); ++copy) folder = fmt::format("{}-{}", stem, copy);
  return folder;
}

std::string new_id() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}", entropy(), entropy());
}

/// A request can be paid for beforehand only if it has a worst case.
void fit_to_budget(AgentSettings& agent, const Budget& budget) {
  if (agent.kind != AgentSettings::Kind::model) return;
  if (budget.dollars && !agent.model.prices) {
    throw InputError("--dollars needs the model's `prices` in its agent file");
  }
  if ((budget.dollars || budget.tokens) && !agent.model.max_tokens) {
    agent.model.max_tokens = budgeted_reply_tokens;
  }
}

[[noreturn]] void refuse_change(const std::string& change) {
  throw InputError(change +
                   ". Their figures cannot be mixed: put it back, or start a new campaign");
}

}  // namespace

Sitting::Sitting(const Start& start, const Onlooker& onlooker) {
  setup_ = {new_id(), "", start.agent, {}, {}, start.tracer, start.tracer.makes_traces()};
  take_task(start.terms.task.value_or(""));
  const std::time_t now = std::time(nullptr);
  folder_ = start.folder.value_or(new_folder(task_.name, now));
  header_.gpu = stand_in_gpu(task_.fixture());
  setup_.budget.iterations = start.terms.budget.iterations.value_or(task_.iterations);
  setup_.budget.sweep_points =
      sweep_points_for_each_iteration * setup_.budget.iterations.value_or(0);
  take_terms(start.terms, onlooker);
  const Executor& executor = *venue_->executor;
  header_ = {task_.name,     task_.fingerprint(), describe(task_),
             agent_->name(), executor.gpu(),      venue_->nvcc.version(),
             start.command,  utc_minute(now),     executor.recording()};
  if (setup_.executor.kind == ExecutorKind::automatic) {
    setup_.executor.kind = header_.recording ? ExecutorKind::replay : ExecutorKind::local;
  }
  store_ = std::make_unique<Store>(Store::create(folder_, header_, setup_to_store()));
  campaign_ = std::make_unique<Campaign>(*examiner_, *store_, setup_, onlooker);
}

Sitting::Sitting(const Path& folder, const Terms& terms, const Onlooker& onlooker)
    : folder_(folder), store_(std::make_unique<Store>(Store::take(folder))) {
  header_ = store_->header();
  setup_ = store_->setup();
  const Path task_file = installation::shared("configs") / setup_.task_file;
  if (!terms.task && !exists(task_file)) {
    throw InputError(fmt::format("the task {} is gone; name it with --task", task_file.string()));
  }
  take_task(terms.task.value_or(task_file));
  if (task_.fingerprint() != header_.task_fingerprint) {
    refuse_change(fmt::format(
        "the task {}, its seed or its plug-in has changed since the campaign began", task_.name));
  }
  take_terms(terms, onlooker);
  if (!store_->history().empty()) require_comparable();
  header_.gpu = venue_->executor->gpu();
  header_.recording = venue_->executor->recording();
  header_.toolkit = venue_->nvcc.version();
  store_->reopen(header_, setup_to_store());
  campaign_ = std::make_unique<Campaign>(*examiner_, *store_, setup_, onlooker);
}

void Sitting::take_task(const std::string& name) {
  task_ = load_task(name);
  const Path file = absolute(find_config_file(name, installation::shared("configs")));
  const bool is_shipped = equivalent(file.parent_path(), installation::shared("configs"));
  setup_.task_file = is_shipped ? file.filename() : file;
}

void Sitting::take_terms(const Terms& terms, const Onlooker& onlooker) {
  setup_.budget.update(terms.budget);
  if (terms.executor) setup_.executor = choose_executor(*terms.executor);
  agent::ModelSettings& model = setup_.agent.model;
  const bool has_endpoint =
      setup_.agent.kind == AgentSettings::Kind::model && model.provider != agent::Provider::relay;
  if (terms.endpoint && !has_endpoint) throw InputError("this campaign's agent has no endpoint");
  if (terms.endpoint) model.endpoint = *terms.endpoint;
  if (store_ && has_endpoint && model.endpoint.empty()) {
    throw InputError(
        "the model's address was not stored, since it could hold a secret; give it again with "
        "--endpoint");
  }
  fit_to_budget(setup_.agent, setup_.budget);
  agent_ = make_agent(setup_.agent, folder_);

  const Fixture fixture = task_.fixture();
  const bool spools = setup_.executor.kind == ExecutorKind::spool;
  if (terms.archive && !spools) {
    throw InputError("--answers is for a campaign whose executor is spool");
  }
  const auto announce = [&] {
    onlooker.say("Building the task's plug-in; the first time, that can take a minute.\n");
  };
  venue_ = std::make_unique<Venue>(fixture,
                                   spools ? make_spool(folder_ / "spool", terms.archive, fixture,
                                                       {header_.gpu, header_.recording, {}, {}})
                                          : make_executor(fixture, setup_.executor, announce));
  examiner_ = std::make_unique<Examiner>(task_, venue_->nvcc, *venue_->executor, setup_.id);
}

void Sitting::require_comparable() const {
  const Executor& executor = *venue_->executor;
  if (venue_->nvcc.version() != header_.toolkit) {
    refuse_change(fmt::format("the campaign was built with nvcc {}, and this is {}",
                              header_.toolkit, venue_->nvcc.version()));
  }
  if (!stands_for(header_.gpu, executor.gpu())) {
    refuse_change(fmt::format("the campaign was measured on an {}, and this is an {}",
                              header_.gpu.name, executor.gpu().name));
  }
  if (executor.recording() != header_.recording) {
    refuse_change("one executor replays a recording that the other does not");
  }
}

Setup Sitting::setup_to_store() const {
  Setup setup = setup_;
  std::string& endpoint = setup.agent.model.endpoint;
  if (endpoint.find_first_of("@?") != std::string::npos) endpoint.clear();
  return setup;
}

Ending Sitting::run() {
  Ending ending = campaign_->run(*agent_);
  const CampaignRecord record = store_->load();
  write_file(folder_ / "report.txt", morning_text(record, *store_));
  if (const auto outcome = find_outcome(record)) {
    write_file(folder_ / "best.cu", kernel_file_text(outcome->best->candidate));
  }
  return ending;
}

}  // namespace tuner::harness
