#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <limits>

#include "cli/commands.hpp"
#include "harness/jobs/local_gpus.hpp"
#include "harness/machine/installation.hpp"
#include "harness/machine/toolkit.hpp"
#include "harness/programs/program_report.hpp"
#include "harness/programs/trace_server.hpp"
#include "platform/foreground.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::cli {
namespace {

using namespace harness;
namespace protocol = tracer::protocol;

constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";
constexpr double diagnostic_timeout_seconds = 10;

tracer::Keeping keeping_of(const TraceOptions& options) {
  tracer::Keeping keeping = tracer::ample_keeping;
  keeping.blocks = options.keep_blocks;
  keeping.sms = options.keep_sms.value_or(keeping.sms);
  keeping.listing = !options.no_listing;
  if (options.keep_all) {
    keeping.blocks = keeping.block_times = keeping.steps_in_warp =
        std::numeric_limits<std::uint64_t>::max();
  }
  return keeping;
}

TraceSetup set_up(const TraceOptions& options) {
  const tracer::SpliceOptions probes = splice_options(options.probes);
  const bool diagnostic = probes.kind == tracer::ProbeKind::diagnostic;
  return {.settings = {.probes = probes.kind,
                       .buffer_bytes = options.buffer_mib.value_or(
                                           probes.kind == tracer::ProbeKind::memory ? 4096 : 1024)
                                       << 20,
                       .repeats = diagnostic ? 0 : options.repeats,
                       .timeout_seconds = options.timeout_seconds.value_or(
                           diagnostic ? diagnostic_timeout_seconds : 0),
                       .samples_stalls =
                           probes.kind == tracer::ProbeKind::pipeline && !options.no_sampling},
          .selection = {KernelPattern(options.probes.kernel), options.skip, options.count},
          .sites = probes.sites,
          .keeping = keeping_of(options),
          .index = {},
          .say = &Console::warn};
}

}  // namespace

ExitCode trace(const TraceOptions& options, const Console& console) {
  TraceSetup setup = set_up(options);
  ForegroundProgram::find(options.program.at(0));
  if (const std::string other = environment_variable(injection_variable); !other.empty()) {
    throw InputError(
        fmt::format("{} is set, so another profiler is attached: {}. CUDA takes one at a time",
                    injection_variable, other));
  }
  std::future<std::optional<std::string>> sampling_problem;
  if (setup.settings.samples_stalls) {
    sampling_problem = std::async(std::launch::async, find_sampling_problem);
  }
  const auto gpu = find_local_gpu();
  if (!gpu) {
    throw Unavailable(
        "tracing needs a GPU, and this machine has no NVIDIA driver. `tuner inspect` and "
        "`tuner splice` work on a binary without one");
  }
  std::map<std::string, std::string> environment{
      {injection_variable, installation::internal("libtuner-injected.so")},
      {protocol::cupti_variable, require_cupti()}};
  if (const auto problem = sampling_problem.valid() ? sampling_problem.get() : std::nullopt) {
    setup.settings.samples_stalls = false;
    setup.unsampled.problem = *problem;
  }
  setup.index.command = options.command_line;
  setup.index.started = utc_minute(std::time(nullptr));
  setup.index.gpu = gpu->name;
  setup.index.driver = gpu->driver;
  const Path nvdisasm = require_cuda_tool("nvdisasm");
  setup.index.toolkit = "nvdisasm " + tool_version(nvdisasm);

  TraceServer server(std::move(setup), options.out, nvdisasm);
  environment[protocol::socket_variable] = absolute(server.socket());
  const Completion ending = ForegroundProgram(options.program, environment, console.json).wait();
  const TracedProgram program = server.finish(ending.describe());
  const ProgramReport report(program);
  console.result(report.text(), console.json ? report.document() : Json());
  const bool all_finished = std::ranges::all_of(program.traces, [](const tracer::Trace& each) {
    return each.ending == tracer::Ending::finished;
  });
  return ending.succeeded() && all_finished && !program.traces.empty() ? ExitCode::done
                                                                       : ExitCode::answer_is_no;
}

}  // namespace tuner::cli
