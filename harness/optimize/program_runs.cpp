#include "harness/optimize/program_runs.hpp"

#include <fmt/core.h>

#include "platform/json.hpp"
#include "platform/text.hpp"
#include "tracer/profile/steady_state.hpp"

namespace tuner::harness {
namespace {

constexpr const char* prospects_file = "prospects.json";

/// A winner may hang. Compiling again, or watching for prospects, must still fit in this time.
std::chrono::seconds deadline_after(double run_seconds) {
  return std::chrono::seconds(static_cast<std::int64_t>(10 * run_seconds)) +
         std::chrono::minutes(20);
}

Variables check_variables(const Variant& variant, const Path& outputs = {},
                          const Path& called_tasks = {}) {
  return hook_variables({{"verb", "check"},
                         {"package", variant.package.string()},
                         {"traced_tasks", variant.traced_tasks},
                         {"is_perturbed", variant.is_perturbed},
                         {"outputs", outputs.string()},
                         {"called_tasks", called_tasks.string()}});
}

std::string log_name(const Variant& variant) {
  return variant.package.empty() ? "without" : "with";
}

double eager_microseconds_of(const Prospects& found) {
  double sum = 0;
  for (const Prospect& each : found.prospects) {
    sum += static_cast<double>(each.calls) * each.eager_microseconds;
  }
  return sum;
}

}  // namespace

Path ProgramRuns::log_of(const std::string& run) const {
  return folder_ / program_logs_folder / (run + ".log");
}

ProgramSetup ProgramRuns::set_up(const std::string& run, Variables variables) const {
  if (!is_there(optimization_.working_folder)) {
    throw InputError(fmt::format("the program's folder {} is gone", optimization_.working_folder));
  }
  create_directories(log_of(run).parent_path());
  return {.more_environment = std::move(variables),
          .folder = optimization_.working_folder,
          .log = log_of(run),
          .deadline = deadline_after(optimization_.run_seconds)};
}

std::optional<FailedRun> ProgramRuns::find_failure(const Completion& ending,
                                                   const Path& log) const {
  if (ending.was_interrupted()) throw Unavailable("the program " + ending.describe());
  if (ending.succeeded()) return std::nullopt;
  // The next run would replace the log.
  Path kept;
  for (int number = 1; kept.empty() || is_there(kept); ++number) {
    kept = log_of(fmt::format("failure-{}", number));
  }
  rename(log, kept);
  return FailedRun{fmt::format("the program {}; see {}", ending.describe(),
                               kept.lexically_relative(folder_).string())};
}

std::optional<FailedRun> ProgramRuns::run_untimed(const std::string& run,
                                                  Variables variables) const {
  const ProgramSetup setup = set_up(run, std::move(variables));
  return find_failure(ForegroundProgram(optimization_.program, setup).wait(), setup.log);
}

TimedRun ProgramRuns::time_unchanged() const {
  ProgramSetup setup = set_up("first", {});
  setup.deadline.reset();
  return time_program(optimization_.program, setup, [](std::uint64_t) {});
}

OrFailedRun<Prospects> ProgramRuns::find_prospects() const {
  const TemporaryFolder written(folder_);
  const Variables variables = hook_variables({{"verb", "prospects"},
                                              {"folder", written.path().string()},
                                              {"most_tasks", optimization_.most_tasks}});
  if (auto failed = run_untimed("prospects", variables)) return *std::move(failed);

  std::optional<Prospects> best;
  Path chosen;
  for (const Path& process : std::filesystem::directory_iterator(written.path())) {
    if (!is_there(process / prospects_file)) continue;
    auto found = parse_json(read_file(process / prospects_file)).get<Prospects>();
    if (best && eager_microseconds_of(found) <= eager_microseconds_of(*best)) continue;
    best = std::move(found);
    chosen = process;
  }
  if (!best) {
    return FailedRun{
        "no Python function of the program took a PyTorch tensor on the GPU. For a program without "
        "PyTorch, use `tuner profile` and `tuner capture`"};
  }
  for (const char* name : {"tasks", generated_sites_file}) {
    remove_all(folder_ / name);  // An interrupted try may have left it.
    if (is_there(chosen / name)) rename(chosen / name, folder_ / name);
  }
  return *best;
}

OrFailedRun<std::set<std::string>> ProgramRuns::find_called_tasks(const Variant& variant) const {
  const TemporaryFolder called;
  const Variables variables = check_variables(variant, {}, called.path());
  if (auto failed = run_untimed(log_name(variant), variables)) return *std::move(failed);
  std::set<std::string> tasks;
  for (const Path& file : std::filesystem::directory_iterator(called.path())) {
    tasks.insert(file.filename());
  }
  return tasks;
}

OrFailedRun<OutputSamples> ProgramRuns::sample_outputs(const Variant& variant) const {
  const TemporaryFolder outputs;
  const Variables variables = check_variables(variant, outputs.path());
  if (auto failed = run_untimed(log_name(variant), variables)) return *std::move(failed);
  return read_output_samples(outputs.path());
}

OrFailedRun<RunTime> ProgramRuns::time(const Variant& variant) {
  const ProgramSetup setup = set_up(log_name(variant), check_variables(variant));
  const auto start = std::chrono::steady_clock::now();
  const TimedRun run = time_program(optimization_.program, setup, [](std::uint64_t) {});
  const std::chrono::duration<double, std::micro> whole = std::chrono::steady_clock::now() - start;
  if (auto failed = find_failure(run.ending, setup.log)) return *std::move(failed);
  if (variant.package.empty()) last_plain_run_ = run;
  if (run.timelines.by_process_and_gpu.empty()) return RunTime{whole.count()};
  const tracer::Timeline& timeline = run.timelines.by_process_and_gpu.front();
  const tracer::SteadyState steady = find_steady_state(timeline);
  RunTime time{whole.count(), steady.median_step_microseconds(),
               steady.repeats() ? steady.steps_with_warm_up : 0};
  for (const tracer::Activity& each : steady.steps.back().activities) {
    if (each.is_launch()) ++time.launches_in_step[timeline.kernels[each.kernel].name];
  }
  return time;
}

}  // namespace tuner::harness
