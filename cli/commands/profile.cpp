#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/output/profile_output.hpp"
#include "harness/program/user_program.hpp"
#include "platform/json.hpp"
#include "platform/storage/outputs.hpp"
#include "tracer/profile/ranking.hpp"

namespace tuner::cli {
namespace {

using namespace harness;

constexpr const char* profile_page = "profile.html";
constexpr std::chrono::seconds progress_interval{5};

/// Triton would otherwise autotune again in the second run, and a loser would be traced.
Variables same_autotuning() { return {{"TRITON_CACHE_AUTOTUNING", "1"}}; }

tracer::Profile time_once(const ProfileOptions& options, const Console& console) {
  const Gpu gpu = require_gpu_to_profile();
  Console::warn(options.no_traces ? "timing every launch" : "run 1 of 2 times every launch");
  auto said = std::chrono::steady_clock::now();
  const auto say_progress = [&](std::uint64_t launches) {
    if (std::chrono::steady_clock::now() - said < progress_interval) return;
    said = std::chrono::steady_clock::now();
    Console::warn(fmt::format("{} launches so far", launches));
  };
  const ProgramSetup setup{.more_environment = same_autotuning(), .stdout_to_stderr = console.json};
  return profile_of(time_program(options.program, setup, say_progress), gpu, options.command_line);
}

void add_traces(const ProfileOptions& options, tracer::Profile& profile, const Console& console) {
  TraceOptions tracing;
  tracing.program = options.program;
  tracing.vendor = "nvidia";
  tracing.out = Path(options.out) / tracer::profile_traces_folder;
  tracing.repeats = 0;
  tracing.no_sampling = true;
  tracing.experiment_seconds = 1;
  tracing.command_line = options.command_line;
  ChosenKernels& chosen = tracing.chosen.emplace(choose_kernels_to_trace(profile),
                                                 hook_variables({{"verb", "origins"}}));
  tracing.experiment_kernels = chosen.kernels.size();
  // With a hit in these caches, torch.compile would not say where its kernels come from.
  chosen.environment.insert(
      {{"TORCHINDUCTOR_FX_GRAPH_CACHE", "0"}, {"TORCHINDUCTOR_AUTOGRAD_CACHE", "0"}});
  chosen.environment.merge(same_autotuning());
  Console::warn(fmt::format("run 2 of 2 traces the {} kernels that take the most time",
                            chosen.kernels.size()));
  const RecordedTraces recorded = record_traces(tracing, console);
  profile.add_log(recorded.log);
  const tracer::TraceIndex& index = recorded.program.index;
  if (index.program_ending != profile.ending.text) {
    profile.notices.push_back("in the second run, the program " +
                              index.program_ending.value_or(""));
  }
  if (!index.refused.empty()) {
    profile.notices.push_back(
        fmt::format("{} kernels could not be traced; `tuner report {}` says why",
                    index.refused.size(), tracing.out));
  }
  profile.notices.insert(profile.notices.end(), index.notices.begin(), index.notices.end());
}

}  // namespace

ExitCode profile(const ProfileOptions& options, const Console& console) {
  ForegroundProgram::find(options.program.at(0));
  const Path folder = options.out;
  require_free(folder, {tracer::profile_file, tracer::profile_traces_folder, profile_page});
  tracer::Profile profile = time_once(options, console);
  create_directories(folder);
  write_profile(folder, profile);
  if (profile.steps > 0 && !options.no_traces) {
    add_traces(options, profile, console);
    write_profile(folder, profile);
  }
  print_profile(folder, {.html = folder / profile_page, .perfetto = {}}, console);
  return profile.ending.succeeded() && profile.steps > 0 ? ExitCode::done : ExitCode::answer_is_no;
}

}  // namespace tuner::cli
