#include "harness/optimize/optimizer.hpp"

#include <fmt/format.h>

#include <ranges>

#include "harness/optimize/end_to_end.hpp"
#include "harness/optimize/program_package.hpp"
#include "platform/errors.hpp"
#include "tracer/profile/profile_report.hpp"

namespace tuner::harness {
namespace {

using agent::Stop;

constexpr const char* package_folder = "package";
/// This applies if the user sets no limit at all.
constexpr int usual_iterations_per_task = 16;

std::string find_refusal(const tracer::Profile& profile) {
  if (!profile.ending.succeeded()) {
    return fmt::format("the program {}; see {}/first.log", profile.ending.text,
                       program_logs_folder);
  }
  if (profile.steps == 0) return "the program launched no kernel on the GPU";
  if (profile.gpus > 1) {
    return fmt::format(
        "the program uses {} GPUs, and a gain on one need not speed up the whole. Optimize a run "
        "on one GPU, as with CUDA_VISIBLE_DEVICES=0",
        profile.gpus);
  }
  return "";
}

class Optimizer {
 public:
  Optimizer(const Path& folder, const Suite::Say& say)
      : folder_(folder), say_(say), state_(read_optimization(folder)) {}

  Stop advance(const CampaignOptions& options) {
    if (!state_.found || !state_.refusal.empty()) {
      state_.refusal = time_program_as_it_is();
      if (state_.refusal.empty()) state_.refusal = make_tasks();
      write_optimization(folder_, state_);
      if (!state_.refusal.empty()) return {Stop::Kind::seed_failed, state_.refusal};
    }
    Stop stop = Suite(folder_, options, say_).advance();
    // After an outage, the winners so far are still worth having in the morning.
    if (stop.kind != Stop::Kind::waiting) check_and_package();
    return stop;
  }

 private:
  template <class Run>
  std::invoke_result_t<Run, ProgramRuns&, Variant> run_with(const Winners& winners,
                                                            const WinnerSet& set, Run run) {
    if (set.tasks.empty()) return (runs_.*run)({});
    const TemporaryFolder project;
    const std::vector<std::string> none;
    const bool has_kernels = set.code == WinnerSet::Code::kernels;
    write_new_files(project.path(), program_package_files(folder_, state_, winners,
                                                          has_kernels ? set.tasks : none));
    return (runs_.*run)({project.path() / state_.package_name(), has_kernels ? none : set.tasks,
                         set.code == WinnerSet::Code::perturbed});
  }

  /// This and the next return why the program is refused, or "".
  std::string time_program_as_it_is() {
    const Gpu gpu = require_gpu_to_profile();
    say_("Timing the program.\n");
    const auto start = std::chrono::steady_clock::now();
    const TimedRun run = runs_.time_unchanged();
    state_.run_seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const tracer::Profile profile = profile_of(run, gpu, read_suite(folder_).command);
    state_.profile = profile;
    say_(describe_steady_state(profile));
    return find_refusal(profile);
  }

  std::string make_tasks() {
    say_("Running it again, to find the best prospects and their values.\n");
    const auto run = runs_.find_prospects();
    if (const auto* failed = std::get_if<FailedRun>(&run)) return failed->reason;
    Prospects& found = state_.found.emplace(std::get<Prospects>(run));
    if (found.prospects.empty()) {
      return "no function that it calls repeatedly has a graph in which time could be saved";
    }
    drop_prospects_never_called(found);
    if (found.prospects.empty()) return "in another run, no call matched any of the prospects";
    SuiteFile suite = read_suite(folder_);
    suite.tasks.clear();
    for (const Prospect& each : found.prospects) {
      suite.tasks.push_back({each.name, Path("tasks") / each.name / task_file_name,
                             TaskWeight{each.calls, each.least_microseconds}});
      say_(fmt::format("{:<24} {} calls of {}\n", each.name, each.calls,
                       tracer::describe_duration(each.eager_microseconds)));
    }
    Budget& budget = suite.budget;
    if (!budget.iterations && !budget.hours && !budget.tokens && !budget.dollars &&
        !budget.gpu_minutes) {
      budget.iterations = usual_iterations_per_task * static_cast<int>(suite.tasks.size());
    }
    write_suite(folder_, suite);
    return "";
  }

  /// No budget should go to a kernel that the program would never launch.
  void drop_prospects_never_called(Prospects& found) {
    say_("Running it again, to see that its calls match them.\n");
    WinnerSet all{.code = WinnerSet::Code::traced};
    for (const Prospect& each : found.prospects) all.tasks.push_back(each.name);
    const auto run = run_with({}, all, &ProgramRuns::find_called_tasks);
    // If it fails, the last check will find out which task is at fault.
    const auto* called = std::get_if<std::set<std::string>>(&run);
    if (called == nullptr) return;
    const auto is_never_called = [&](const Prospect& each) { return !called->contains(each.name); };
    for (const Prospect& each : found.prospects | std::views::filter(is_never_called)) {
      found.refusals[each.function] = "in another run, no call had the traced shapes and settings";
      remove_all(folder_ / "tasks" / each.name);
    }
    std::erase_if(found.prospects, is_never_called);
  }

  ProgramUnderTest program_with(const Winners& winners) {
    return {
        [&](const WinnerSet& set) { return run_with(winners, set, &ProgramRuns::sample_outputs); },
        [&](const WinnerSet& set) { return run_with(winners, set, &ProgramRuns::time); }};
  }

  /// The program may show a tensor by now. If that differs, the last check no longer holds.
  void compare_unchecked_outputs(const Winners& winners, EndToEnd& last) {
    if (last.package.empty() || last.outputs.matches().has_value()) return;
    // On another kind of GPU, no winner may be launched.
    if (!state_.profile || require_gpu_to_profile().name != state_.profile->gpu) return;
    say_("Comparing the program's outputs again, since none could be compared before.\n");
    last.outputs = check_outputs_again(last.kept(), program_with(winners));
    if (!last.outputs.mismatch.empty()) state_.end_to_end.reset();
    write_optimization(folder_, state_);
  }

  EndToEnd check(const Winners& winners, const CheckProgress& start) {
    const auto save = [&](const CheckProgress& progress) {
      state_.unfinished_check = progress;
      write_optimization(folder_, state_);
    };
    return check_end_to_end(start, program_with(winners), {say_, save});
  }

  void check_and_package() {
    const Winners winners = collect_winners(folder_, state_, read_suite(folder_));
    std::map<std::string, int> iterations;
    for (const auto& [task, winner] : winners) iterations[task] = winner.iteration;
    const auto stopped = std::exchange(state_.unfinished_check, std::nullopt);
    if (state_.end_to_end && state_.end_to_end->iterations == iterations) {
      if (stopped) write_optimization(folder_, state_);
      compare_unchecked_outputs(winners, *state_.end_to_end);
      if (state_.end_to_end) return;
    }
    const Gpu gpu = winners.empty() ? Gpu() : require_gpu_to_profile();
    const bool goes_on =
        stopped && stopped->gpu == gpu.name && stopped->so_far.iterations == iterations;
    EndToEnd result = check(winners, goes_on ? *stopped : CheckProgress{gpu.name, {iterations}});
    // The report names one GPU and one date, and those must be the gain's.
    if (const auto& run = runs_.last_plain_run()) {
      state_.profile = profile_of(*run, gpu, read_suite(folder_).command);
    }
    if (!result.kept().empty()) {
      // The user may have installed or edited an earlier package.
      result.package = package_folder;
      for (int number = 2; is_there(folder_ / result.package); ++number) {
        result.package = fmt::format("{}-{}", package_folder, number);
      }
      write_new_files(folder_ / result.package,
                      program_package_files(folder_, state_, winners, result.kept()));
    }
    state_.end_to_end = result;
    state_.unfinished_check.reset();
    write_optimization(folder_, state_);
  }

  Path folder_;
  const Suite::Say& say_;
  Optimization state_;
  ProgramRuns runs_{folder_, state_};
};

}  // namespace

void begin_optimization(const Path& folder, const Optimization& optimization,
                        const SuiteFile& suite) {
  require_free(
      folder, {optimization_file_name, suite_file_name, generated_sites_file, "tasks",
               campaigns_folder, program_logs_folder, package_folder, "report.txt", "report.html"});
  create_directories(folder);
  write_suite(folder, suite);
  write_optimization(folder, optimization);
}

Stop advance_optimization(const Path& folder, const CampaignOptions& options,
                          const Suite::Say& say) {
  return Optimizer(folder, say).advance(options);
}

}  // namespace tuner::harness
