#include "harness/gpus/self_test.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/gpus/injection.hpp"
#include "harness/gpus/local_gpus.hpp"
#include "platform/hash.hpp"
#include "platform/installation.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"
#include "tracer/amd/isa/target.hpp"
#include "tracer/runtime/protocol/self_test_launches.hpp"
#include "tracer/session/capture_server.hpp"
#include "tracer/session/trace_server.hpp"

namespace tuner::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SelfTestResult, problem)

namespace {

namespace launches = tracer::self_test;
namespace protocol = tracer::protocol;
using protocol::GpuIdentity;
using tracer::ProbeKind;

constexpr const char* variable = "TUNER_SELF_TEST";
constexpr const char* target_that_ran = "sm_90";
constexpr std::uint64_t buffer_bytes = 16U << 20;
constexpr double longest_launch_seconds = 10;
constexpr std::chrono::minutes longest_run{2};

Vendor vendor_of(const GpuIdentity& gpu) {
  return gpu.target.starts_with("gfx") ? Vendor::amd : Vendor::nvidia;
}

Path program_for(const GpuIdentity& gpu) {
  return installation::internal("tuner-self-test-" + name_of(vendor_of(gpu)));
}

Path kernels_for(const GpuIdentity& gpu) {
  if (vendor_of(gpu) == Vendor::nvidia) return installation::internal("self-test.fatbin");
  if (tracer::amd::find_target(gpu.target) == nullptr) {
    throw Unavailable("tuner does not know this target");
  }
  return installation::internal(fmt::format("self-test-{}.co", gpu.target));
}

Variables injection_for(const GpuIdentity& gpu) {
  return vendor_of(gpu) == Vendor::amd ? hsa_injection() : cuda_injection();
}

std::string describe_failure(const Completion& ending) {
  const std::string_view reason = trim(ending.err);
  return ending.describe() + (reason.empty() ? "" : ": " + clip(reason, 120));
}

/// Returns what is wrong with the trace, or nullopt if it matches the kernel's known behaviour.
std::optional<std::string> find_flaw(const tracer::Trace& trace) {
  const std::uint64_t warps = trace.blocks * trace.warps_per_block;
  std::uint64_t ended = trace.diagnosis ? trace.diagnosis->warps_exited : 0;
  std::uint64_t cycles = 0;
  for (const tracer::RoleTimes& role : trace.roles) {
    ended += role.warps;
    cycles += role.total_cycles;
  }
  if (ended != warps || trace.lost_records != 0) return "lacks records";
  if (trace.diagnosis) return std::nullopt;
  if (cycles == 0) return "has no times";
  // Unmatched timestamps are an error only in the kernel whose lanes never diverge.
  if (trace.kernel == "barriers" && trace.unmatched_stamps != 0) return "has stamps out of order";
  std::uint64_t stored_bytes = 0;
  for (const tracer::AccessTotals& access : trace.accesses) {
    if (access.direction == tracer::Direction::store) stored_bytes += access.bytes;
  }
  if (trace.probes == ProbeKind::memory &&
      stored_bytes != 4 * trace.blocks * launches::threads_in_block) {
    return "miscounts the stores";
  }
  return std::nullopt;
}

/// The probe must have seen that the kernel reads one buffer and writes the other.
bool has_right_buffers(const tracer::Capture& capture) {
  std::vector<tracer::CapturedBuffer> buffers = capture.buffers;
  std::erase_if(buffers, [](const auto& each) { return each.clue != tracer::Clue::argument; });
  return buffers.size() == 2 &&
         std::ranges::count(buffers, true, &tracer::CapturedBuffer::may_change) == 1 &&
         std::ranges::count(buffers, true, &tracer::CapturedBuffer::changed) == 1;
}

class Runs {
 public:
  Runs(const SelfTestSetup& setup, const GpuIdentity& gpu) : setup_(setup), gpu_(gpu) {}

  SelfTestResult run() {
    const Completion plain = run_program({});
    if (!plain.succeeded()) return {"even without probes, it " + describe_failure(plain), false};
    right_output_ = plain.out;
    if (setup_.probes) return trace(*setup_.probes);
    for (const launches::Kernel& kernel : launches::kernels) {
      if (!kernel.is_captured) continue;
      if (SelfTestResult result = capture(kernel.name); result.problem) return result;
    }
    return {};
  }

 private:
  static std::optional<std::string> allow(const GpuIdentity& /*gpu*/) { return std::nullopt; }
  static void keep_quiet(const std::string& /*text*/) {}

  Completion run_program(Variables environment) const {
    const Vendor vendor = vendor_of(gpu_);
    Command command{
        .program = program_for(gpu_),
        .arguments = {kernels_for(gpu_), vendor == Vendor::amd ? gpu_.target : gpu_.card},
        .folder = folder_.path(),
        .environment = LocalGpu{{}, "", vendor}.environment(),
        .deadline = longest_run};
    command.environment.merge(environment);
    for (const char* name : protocol::gpu_variables) {
      const auto found = gpu_.variables.find(name);
      if (found != gpu_.variables.end()) {
        command.arguments.push_back(found->first + '=' + found->second);
      }
    }
    return setup_.run_program(command);
  }

  /// Returns the problem, or nullopt if the probed program's output equals the unprobed one's.
  std::optional<std::string> run_probed(const Path& socket) const {
    Variables environment = injection_for(gpu_);
    environment[protocol::socket_variable] = socket;
    const Completion probed = run_program(environment);
    if (!probed.succeeded()) return "with probes, it " + describe_failure(probed);
    if (probed.out != right_output_) return "with probes, its kernels compute something else";
    return std::nullopt;
  }

  SelfTestResult trace(ProbeKind kind) const {
    tracer::TraceServer server({.settings = {.probes = kind,
                                             .buffer_bytes = buffer_bytes,
                                             .timeout_seconds = longest_launch_seconds},
                                .selection = {tracer::KernelPattern(pattern_of_all()), 0, 1},
                                .sites = {},
                                .retention = {},
                                .index = {},
                                .say = keep_quiet,
                                .check_gpu = allow},
                               folder_.path() / "traces", setup_.nvdisasm);
    const auto wrong = run_probed(server.socket());
    const tracer::TracedProgram traced = server.finish("");
    if (wrong) return {wrong};
    for (const tracer::Trace& each : traced.traces) {
      if (const auto flaw = find_flaw(each)) {
        return {fmt::format("the trace of its kernel `{}` {}", each.kernel, *flaw)};
      }
    }
    if (traced.traces.size() == std::size(launches::kernels)) return {};
    const tracer::TraceIndex& index = traced.index;
    std::string reason = index.notices.empty() ? "" : index.notices.front();
    if (!index.refused.empty()) reason = index.refused.front().reason;
    return {"one of its kernels is not traced: " + reason, false};
  }

  SelfTestResult capture(const std::string& kernel) const {
    tracer::CaptureServer server(
        {tracer::KernelPattern('^' + kernel + '$'), 0, setup_.nvdisasm, "", "", keep_quiet, allow},
        folder_.path() / kernel);
    const auto wrong = run_probed(server.socket());
    const tracer::CaptureOutcome outcome = server.finish();
    if (wrong) return {wrong};
    if (!outcome.capture || !outcome.capture->unchecked.empty()) {
      std::string reason = outcome.problems.empty() ? "" : outcome.problems.front();
      if (outcome.capture) reason = outcome.capture->unchecked;
      return {fmt::format("its kernel `{}` is not probed: {}", kernel, reason), false};
    }
    if (has_right_buffers(*outcome.capture)) return {};
    return {fmt::format("the probe misses what its kernel `{}` reads and writes", kernel)};
  }

  /// Matches only the test kernels, since a runtime may launch its own kernels for copies.
  static std::string pattern_of_all() {
    std::string pattern;
    for (const launches::Kernel& kernel : launches::kernels) {
      pattern += fmt::format("{}^{}$", pattern.empty() ? "" : "|", kernel.name);
    }
    return pattern;
  }

  const SelfTestSetup& setup_;
  const GpuIdentity& gpu_;
  TemporaryFolder folder_;
  std::string right_output_;
};

/// The result depends on the kind of GPU, its driver, the kind of probe, the code that makes and
/// loads the probes, and the kernels. It does not depend on the card.
Path result_file(const SelfTestSetup& setup, const GpuIdentity& gpu) {
  std::vector<Path> files{"/proc/self/exe", program_for(gpu), kernels_for(gpu)};
  if (vendor_of(gpu) == Vendor::amd) {
    files.emplace_back(hsa_injection().at(hsa_injection_variable));
  } else {
    files.insert(files.end(), {cuda_injection().at(cuda_injection_variable), setup.nvdisasm});
  }
  std::vector<std::string> parts{gpu.name, gpu.target, setup.driver,
                                 setup.probes ? name_of(*setup.probes) : "capture"};
  for (const Path& file : files) parts.push_back(sha256(read_file(file)));
  return installation::cache() / "self-tests" / (hash_of_parts(parts) + ".json");
}

std::optional<SelfTestResult> cached_result(const Path& file) {
  try {
    return parse_json(read_file(file)).get<SelfTestResult>();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

/// Returns whether the result was cached. If not, the test simply runs again next time.
bool keep_result(const Path& file, const SelfTestResult& result) {
  try {
    create_directories(file.parent_path());
    write_file(file, dump(result) + '\n');
    return true;
  } catch (const std::filesystem::filesystem_error&) {
    return false;
  }
}

}  // namespace

bool needs_self_test(const GpuIdentity& gpu) {
  const std::string wish = environment_variable(variable);
  if (!wish.empty() && wish != "always") {
    throw InputError(fmt::format("{} is `{}`; it can only be `always`", variable, clip(wish, 40)));
  }
  return !wish.empty() || gpu.target != target_that_ran;
}

GpuIdentity identity_of(const Gpu& gpu) {
  return protocol::identify_gpu(
      gpu.name, gpu.amd_target.empty() ? fmt::format("sm_{}", gpu.sm_version) : gpu.amd_target,
      gpu.card);
}

SelfTestResult run_self_test(const SelfTestSetup& setup, const GpuIdentity& gpu) {
  return Runs(setup, gpu).run();
}

std::optional<std::string> SelfTest::find_problem(const GpuIdentity& gpu) {
  if (!needs_self_test(gpu)) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const std::string key = hash_of_parts({gpu.name, gpu.target, gpu.card});
  if (!problems_.contains(key)) problems_[key] = look_up_or_run(gpu);
  return problems_[key];
}

std::optional<std::string> SelfTest::look_up_or_run(const GpuIdentity& gpu) const {
  const std::string where = fmt::format("{} ({})", clip(gpu.name, 80), clip(gpu.target, 20));
  try {
    const Path file = result_file(setup_, gpu);
    std::optional<SelfTestResult> result = cached_result(file);
    bool is_kept = result.has_value();
    if (!result) {
      setup_.say(fmt::format("running the probes' self-test on {}", where));
      result = run_self_test(setup_, gpu);
      is_kept = result->is_lasting && keep_result(file, *result);
      if (!result->problem) setup_.say("the self-test passed");
    }
    if (!result->problem) return std::nullopt;
    return fmt::format("the probes' self-test fails on {}: {}{}", where, *result->problem,
                       is_kept ? ". To run it again, delete " + file.string() : "");
  } catch (const std::runtime_error& error) {
    return fmt::format("the probes' self-test cannot run on {}: {}", where, error.what());
  }
}

}  // namespace tuner::harness
