#include "harness/study/study.hpp"

#include <fmt/core.h>

#include <future>
#include <set>
#include <utility>

#include "agent/models/relay.hpp"
#include "harness/report/summary.hpp"
#include "harness/store/stored_task.hpp"
#include "harness/task/kernel_file.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using State = RunStatus::State;

constexpr std::chrono::milliseconds watching_interval{200};

TaskFile start_from(TaskFile task, const Path& kernel_file) {
  const agent::Candidate kernel = read_kernel_file(kernel_file, task, {});
  task.seed.text = kernel.source;
  task.has_seed = true;
  for (const auto& [name, value] : kernel.knobs) {
    auto knob = std::ranges::find(task.knobs, name, &agent::Knob::name);
    if (knob == task.knobs.end()) {
      knob = task.knobs.insert(knob, {.name = name, .values = {}, .relieves = {}});
    }
    if (std::ranges::count(knob->values, value) == 0) knob->values.push_back(value);
    knob->default_value = value;
  }
  return task;
}

/// If the study has begun, its first run's header selects the version of the task.
TaskFile load_task_of(const Path& study, const std::string& task_file, const Path& kernel_file) {
  if (!kernel_file.empty()) return start_from(load_task(task_file), kernel_file);
  if (!holds_study(study)) return load_task(task_file);
  const Path first_run = study / run_name(read_manifest(study).design.arms.front(), 1);
  return Store::is_in(first_run) ? load_stored_task(task_file, Store::open(first_run).header())
                                 : load_task(task_file);
}

RunStatus status_after(const agent::Stop& stop, int waiting_jobs) {
  if (stop.is_final()) return {State::ended, stop.reason};
  if (stop.kind == agent::Stop::Kind::outage) return {State::outage, stop.reason};
  return {waiting_jobs > 0 ? State::waits_for_gpu : State::waits_for_reply, stop.reason,
          waiting_jobs};
}

}  // namespace

Study::Study(Path folder, const StudyFile& design, const CampaignOptions& options,
             const std::string& command, Say say, bool is_single_step)
    : folder_(std::move(folder)),
      say_(std::move(say)),
      is_single_step_(is_single_step),
      task_file_(options.task ? *options.task : find_stored_task(design.task_file)),
      task_(load_task_of(folder_, task_file_, design.kernel_file)),
      manifest_(make_manifest(design, task_, command)) {
  if (Store::is_in(folder_)) {
    throw InputError(folder_.string() + ": holds a campaign; choose another folder with --out");
  }
  AgentSettings agent = design.agent;
  set_endpoint(agent, options.endpoint);
  make_agent(agent, folder_);  // Fails on a bad prompt or key before the manifest is written.
  if (holds_study(folder_)) {
    lock_folder();
    const StudyManifest now = std::exchange(manifest_, read_manifest(folder_));
    require_unchanged(manifest_, now);
  }
  manifest_.design.agent = agent;
  manifest_.design.task_file = task_to_store(task_file_);
  open_target(options);
  if (!lock_) {
    lock_folder();
    if (holds_study(folder_)) throw InputError(folder_.string() + ": another study has begun here");
  }
  write_manifest(folder_, manifest_);
}

void Study::lock_folder() {
  std::error_code failure;
  create_directories(folder_, failure);
  if (failure) {
    throw InputError(fmt::format("{}: {}; choose another folder with --out", folder_.string(),
                                 failure.message()));
  }
  lock_ = lock_to_run(folder_);
}

void Study::open_target(const CampaignOptions& options) {
  const PortableTask portable = task_.portable();
  Header so_far;
  so_far.gpu = stand_in_gpu(portable);
  bool is_measured = false;
  for (const Arm& arm : manifest_.design.arms) {
    for (int repeat = 1; repeat <= manifest_.design.repeats && !is_measured; ++repeat) {
      const Path run = folder_ / run_name(arm, repeat);
      if (!Store::is_in(run)) continue;
      const Store store = Store::open(run);
      so_far = store.header();
      is_measured = !store.history().empty();
    }
  }
  if (options.executor) manifest_.executor = choose_executor(*options.executor);
  target_ = std::make_unique<Target>(
      portable,
      make_executor_for(folder_, portable, manifest_.executor, options.archive, so_far, say_));
  // The first run with a result fixes the GPU and toolkit for all runs, even those not yet begun.
  if (is_measured) target_->require_comparable(so_far);
}

Study::Run Study::open_run(const Arm& arm, const std::string& name) {
  const StudyFile& design = manifest_.design;
  const Path folder = folder_ / name;
  const ProgressListener listener{
      [this, name](const Iteration& iteration) { say(name, progress_line(iteration)); },
      [this, name](const std::string& text) { say(name, text); }};
  auto executor = std::make_unique<StudyExecutor>(*target_->executor, manifest_.id);
  Run run{name, executor.get(), nullptr};
  StudyShare share{
      manifest_.id,        manifest_.executor,
      std::move(executor), !predates_kind_guides(manifest_.prompts_sha256, design.agent),
      is_single_step_,     &task_};
  CampaignOptions options{
      Store::is_in(folder) ? task_file_ : task_.file.string(), {}, {}, {}, design.budget};
  if (!design.agent.model.endpoint.empty()) options.endpoint = design.agent.model.endpoint;
  run.session = Store::is_in(folder)
                    ? std::make_unique<CampaignSession>(folder, options, listener, std::move(share))
                    : std::make_unique<CampaignSession>(
                          CampaignSession::Start{options, design.agent, arm.tracer, folder,
                                                 manifest_.command},
                          listener, std::move(share));
  return run;
}

RunStatus Study::run_session(Run run) {
  const Path folder = folder_ / run.name;
  write_run_status(folder, {});
  const agent::Stop stop = run.session->run();
  RunStatus status = status_after(stop, run.executor->waiting_jobs());
  status.has_used_budget = stop.kind == agent::Stop::Kind::budget_used;
  run.session.reset();
  if (status.has_ended()) {
    Store::take(folder).compact();
    agent::close_relay(relay_folder(folder), status.reason);
  }
  write_run_status(folder, status);
  if (status.state != State::waits_for_reply) say(run.name, describe(status));
  return status;
}

void Study::advance() {
  std::vector<Run> runs;
  for (const Arm& arm : manifest_.design.arms) {
    for (int repeat = 1; repeat <= manifest_.design.repeats; ++repeat) {
      const std::string name = run_name(arm, repeat);
      if (!read_run_status(folder_ / name).has_ended()) runs.push_back(open_run(arm, name));
    }
  }
  if (runs.empty()) return;
  // Every run begins by building the seed, so one build here fills the cache for all of them.
  Evaluator(task_, target_->toolchain, *target_->executor).build(task_.seed_candidate());

  std::map<std::string, std::future<RunStatus>> sessions;
  for (Run& run : runs) {
    std::future<RunStatus>& session = sessions[run.name];
    session = std::async(std::launch::async, &Study::run_session, this, std::move(run));
  }
  std::set<Path> announced;
  const auto announce_requests = [&] {
    for (const auto& [name, session] : sessions) {
      for (const Path& request : agent::open_requests(relay_folder(folder_ / name))) {
        if (!announced.insert(request).second) continue;
        say(name, describe({.state = State::waits_for_reply, .requests = {request}}));
      }
    }
  };
  for (const auto& [name, session] : sessions) {
    while (session.wait_for(watching_interval) != std::future_status::ready) announce_requests();
  }
  bool knows_all_jobs = true;
  for (auto& [name, session] : sessions) {
    if (session.get().state == State::outage) knows_all_jobs = false;
  }
  if (knows_all_jobs) target_->executor->tidy_up();
}

void Study::say(const std::string& run, const std::string& text) {
  const std::scoped_lock lock(saying_);
  for (const std::string_view line : split_lines(text)) {
    say_(fmt::format("{:<12} {}\n", run, line));
  }
}

}  // namespace tuner::harness
