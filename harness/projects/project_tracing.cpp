#include "harness/projects/project_tracing.hpp"

#include <fmt/core.h>

#include "harness/gpus/local_gpus.hpp"
#include "harness/gpus/self_test.hpp"
#include "harness/machine/toolkit.hpp"
#include "harness/projects/program.hpp"
#include "platform/installation.hpp"
#include "tracer/runtime/protocol/peaks_cache.hpp"
#include "tracer/session/trace_server.hpp"

namespace tuner::harness {
namespace {

/// One launch warms up and one is traced. The others, with and without probes, give the overhead.
constexpr std::uint32_t repeats = 16;
constexpr std::uint32_t calls = repeats + 4;
constexpr std::chrono::seconds experiment_time{3};
/// The kernels share that time, and an experiment takes a tenth of a second.
constexpr std::size_t most_experimented_kernels = 4;

std::string pattern_of(const std::vector<std::string>& names) {
  std::string pattern;
  for (const std::string& name : names) {
    pattern += pattern.empty() ? "^" : "|^";
    for (const char letter : name) {
      pattern += std::isalnum(static_cast<unsigned char>(letter)) != 0
                     ? std::string(1, letter)
                     : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    }
    pattern += '$';
  }
  return pattern;
}

std::optional<std::string> check_gpu(const tracer::protocol::GpuIdentity& gpu) {
  if (!needs_self_test(gpu)) return std::nullopt;
  return SelfTest({tracer::ProbeKind::pipeline, require_cuda_tool("nvdisasm"),
                   find_local_gpu().value_or(Gpu()).driver, [](const std::string&) {}})
      .find_problem(gpu);
}

/// The copies run the program's binaries, so they run in its sandbox, with its environment.
tracer::CopySetup confined_copies(const ProgramToTrace& program) {
  const auto run_confined = [&copy = program.copy](const Command& given, const Path& readable,
                                                   const Path& writable) {
    Command command = copy.command({given.program});
    command.arguments = given.arguments;
    command.deadline = given.deadline;
    command.stop = given.stop;
    // The sandbox can read the machine's measured peaks, but cannot change them.
    command.environment["TUNER_CACHE"] = absolute(installation::cache());
    return copy.run(command, {writable}, {readable, tracer::peaks_cache_folder()});
  };
  return {.experiment_time = program.gets_experiments ? experiment_time : std::chrono::seconds(0),
          .experimented_kernels = most_experimented_kernels,
          .shares_experiment_time = true,
          .run_confined = run_confined};
}

}  // namespace

void trace_program(const ProgramToTrace& program, Answer& answer) {
  const TemporaryFolder folder;
  Command command = program.copy.command(program.words);
  tracer::TraceServer server(
      {.settings = {.buffer_bytes = std::uint64_t{1} << 30,
                    .repeats = repeats,
                    .timeout_seconds = std::chrono::duration<double>(command.deadline).count()},
       .selection = {tracer::KernelPattern(pattern_of(program.kernels)), 1, 1},
       .sites = {},
       .retention = program.depth == Depth::full ? tracer::full_retention : tracer::Retention(),
       .index = {},
       .say = [](const std::string&) {},
       .check_gpu = check_gpu,
       .sources = program.copy.sources(),
       .copying = confined_copies(program)},
      folder.path() / "traces", require_cuda_tool("nvdisasm"));
  std::string requests;
  for (std::uint32_t seed = 0; seed < calls; ++seed) {
    requests += call_request(program.subject.shape, seed, "/dev/null");
  }
  command.input = folder.path() / "requests";
  write_file(command.input, requests);
  command.environment.insert(
      {{"CUDA_INJECTION64_PATH", installation::internal("libtuner-injected.so")},
       {tracer::protocol::socket_variable, server.socket()}});
  const Completion ending = program.copy.run(command, {server.socket().parent_path()});
  tracer::TracedProgram traced = server.finish(ending.describe());

  const auto note = [&](const std::string& problem) {
    answer.tracing_problems.push_back(fmt::format("{}: {}", program.subject.label, problem));
  };
  if (!ending.succeeded()) note("while it was traced, the program " + ending.describe());
  for (const tracer::RefusedKernel& each : traced.index.refused) {
    note(fmt::format("{} is not traced: {}", each.name, each.reason));
  }
  for (const std::string& notice : traced.index.notices) note(notice);
  for (tracer::Trace& trace : traced.traces) {
    if (!program.of_reference) answer.sites_spliced += trace.sites;
    answer.traces.push_back({program.subject.label, program.of_reference, std::move(trace)});
  }
}

}  // namespace tuner::harness
