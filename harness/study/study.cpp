#include "harness/study/study.hpp"

#include <fmt/core.h>

#include <future>
#include <set>
#include <thread>
#include <utility>

#include "agent/models/relay.hpp"
#include "harness/campaign/stored_task.hpp"
#include "harness/campaign/summary.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using State = Standing::State;

constexpr std::chrono::milliseconds watching_interval{200};

/// The runs of a study that has begun say which edition of the task it is.
TaskFile load_task_of(const Path& study, const std::string& task_file) {
  if (!holds_study(study)) return load_task(task_file);
  const Path first_run = study / run_name(read_charter(study).design.arms.front(), 1);
  return Store::is_in(first_run) ? load_stored_task(task_file, Store::open(first_run).header())
                                 : load_task(task_file);
}

Standing standing_after(const Ending& ending, int waiting_jobs) {
  if (ending.is_final()) return {State::ended, ending.reason};
  if (ending.kind == Ending::Kind::outage) return {State::outage, ending.reason};
  return {waiting_jobs > 0 ? State::waits_for_gpu : State::waits_for_reply, ending.reason,
          waiting_jobs};
}

}  // namespace

Study::Study(Path folder, const StudyFile& design, const Terms& terms, const std::string& command,
             Say say)
    : folder_(std::move(folder)),
      say_(std::move(say)),
      task_file_(terms.task ? *terms.task : find_stored_task(design.task_file)),
      task_(load_task_of(folder_, task_file_)),
      charter_(draw_up_charter(design, task_, command)) {
  if (Store::is_in(folder_)) {
    throw InputError(folder_.string() + ": holds a campaign; choose another folder with --out");
  }
  AgentSettings agent = design.agent;
  set_endpoint(agent, terms.endpoint);
  make_agent(agent, folder_);  // A bad prompt or key must show before anything is frozen.
  if (holds_study(folder_)) {
    lock_folder();
    const Charter now = std::exchange(charter_, read_charter(folder_));
    require_unchanged(charter_, now);
  }
  charter_.design.agent = agent;
  charter_.design.task_file = task_to_store(task_file_);
  open_venue(terms);
  if (!lock_) {
    lock_folder();
    if (holds_study(folder_)) throw InputError(folder_.string() + ": another study has begun here");
  }
  write_charter(folder_, charter_);
}

void Study::lock_folder() {
  std::error_code failure;
  create_directories(folder_, failure);
  if (failure) {
    throw InputError(fmt::format("{}: {}; choose another folder with --out", folder_.string(),
                                 failure.message()));
  }
  // The children of a process that was just killed can hold its lock for a moment.
  for (int tries = 0; tries < 10; ++tries) {
    lock_ = FileLock::take(folder_ / ".lock");
    if (lock_) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
  throw InputError(fmt::format("{0}: another process is running this study; see `tuner status {0}`",
                               folder_.string()));
}

void Study::open_venue(const Terms& terms) {
  const Fixture fixture = task_.fixture();
  Header so_far;
  so_far.gpu = stand_in_gpu(fixture);
  bool is_measured = false;
  for (const Arm& arm : charter_.design.arms) {
    for (int repeat = 1; repeat <= charter_.design.repeats && !is_measured; ++repeat) {
      const Path run = folder_ / run_name(arm, repeat);
      if (!Store::is_in(run)) continue;
      const Store store = Store::open(run);
      so_far = store.header();
      is_measured = !store.history().empty();
    }
  }
  if (terms.executor) charter_.executor = choose_executor(*terms.executor);
  venue_ = std::make_unique<Venue>(
      fixture, make_executor_for(folder_, fixture, charter_.executor, terms.archive, so_far, say_));
  // The first run with a figure binds all others, also those that have none yet.
  if (is_measured) venue_->require_comparable(so_far);
}

Study::Run Study::open_run(const Arm& arm, const std::string& name) {
  const StudyFile& design = charter_.design;
  const Path folder = folder_ / name;
  const Onlooker onlooker{
      [this, name](const Iteration& iteration) { say(name, progress_line(iteration)); },
      [this, name](const std::string& text) { say(name, text); }};
  auto seat = std::make_unique<Seat>(*venue_->executor, charter_.id);
  Run run{name, seat.get(), nullptr};
  Loan loan{charter_.id, charter_.executor, std::move(seat)};
  Terms terms{Store::is_in(folder) ? task_file_ : task_.file.string(), {}, {}, {}, design.budget};
  if (!design.agent.model.endpoint.empty()) terms.endpoint = design.agent.model.endpoint;
  run.sitting = Store::is_in(folder)
                    ? std::make_unique<Sitting>(folder, terms, onlooker, std::move(loan))
                    : std::make_unique<Sitting>(
                          Sitting::Start{terms, design.agent, arm.tracer, folder, charter_.command},
                          onlooker, std::move(loan));
  return run;
}

Standing Study::sit(Run run) {
  const Path folder = folder_ / run.name;
  write_standing(folder, {});
  const Ending ending = run.sitting->run();
  Standing standing = standing_after(ending, run.seat->waiting_jobs());
  run.sitting.reset();
  if (standing.has_ended()) {
    Store::take(folder).compact();
    agent::close_relay(relay_folder(folder), standing.reason);
  }
  write_standing(folder, standing);
  if (standing.state != State::waits_for_reply) say(run.name, describe(standing));
  return standing;
}

void Study::advance() {
  std::vector<Run> runs;
  for (const Arm& arm : charter_.design.arms) {
    for (int repeat = 1; repeat <= charter_.design.repeats; ++repeat) {
      const std::string name = run_name(arm, repeat);
      if (!read_standing(folder_ / name).has_ended()) runs.push_back(open_run(arm, name));
    }
  }
  if (runs.empty()) return;
  // Every run begins by building the seed. This way they all find it in the cache.
  Examiner(task_, venue_->toolchain, *venue_->executor).build(task_.seed_candidate());

  std::map<std::string, std::future<Standing>> sittings;
  for (Run& run : runs) {
    std::future<Standing>& sitting = sittings[run.name];
    sitting = std::async(std::launch::async, &Study::sit, this, std::move(run));
  }
  std::set<Path> announced;
  const auto announce_requests = [&] {
    for (const auto& [name, sitting] : sittings) {
      for (const Path& request : agent::open_requests(relay_folder(folder_ / name))) {
        if (!announced.insert(request).second) continue;
        say(name, describe({.state = State::waits_for_reply, .requests = {request}}));
      }
    }
  };
  for (const auto& [name, sitting] : sittings) {
    while (sitting.wait_for(watching_interval) != std::future_status::ready) announce_requests();
  }
  bool knows_all_jobs = true;
  for (auto& [name, sitting] : sittings) {
    if (sitting.get().state == State::outage) knows_all_jobs = false;
  }
  if (knows_all_jobs) venue_->executor->tidy_up();
}

void Study::say(const std::string& run, const std::string& text) {
  const std::scoped_lock lock(saying_);
  for (const std::string_view line : split_lines(text)) {
    say_(fmt::format("{:<12} {}\n", run, line));
  }
}

}  // namespace tuner::harness
