#include "harness/build/candidate.hpp"

#include <fmt/core.h>

#include "harness/build/host_program.hpp"
#include "harness/machine/confinement.hpp"
#include "harness/task/bundle.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"
#include "platform/process/process.hpp"
#include "platform/text.hpp"
#include "tracer/amd/binary/code_object.hpp"
#include "tracer/amd/binary/offload_bundle.hpp"
#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::harness {
namespace {

constexpr std::size_t largest_plan_bytes = std::size_t{1} << 20;

/// Knobs are defined after the SDK's headers, so that a knob's macro cannot rewrite a name there.
std::string wrapper_source(Vendor vendor, const agent::KnobValues& knobs) {
  std::string text =
      "#include <tuner/v1/planner.hpp>\n"
      "int main(int count, char** words) {\n"
      "  return tuner::planner::run({words, std::size_t(count)});\n"
      "}\n";
  if (vendor == Vendor::amd) {
    // The planner registers its kernels at start-up but links no HIP runtime, so it needs stubs.
    // They must be weak and keep their parameter, or the compiler drops the kernels as unused.
    text += "#include <tuner/v1/hip.hpp>\n";
    for (const char* name :
         {"RegisterFatBinary", "UnregisterFatBinary", "RegisterFunction", "RegisterVar"}) {
      text += fmt::format(
          "extern \"C\" [[gnu::weak]] void* __hip{}(const void*) {{ return nullptr; }}\n", name);
    }
    for (const char* call :
         {"__hipPopCallConfiguration(dim3*, dim3*, size_t*, hipStream_t*)",
          "hipLaunchKernel(const void*, dim3, dim3, void**, size_t, hipStream_t)"}) {
      text += fmt::format("hipError_t {} {{ return hipErrorNoDevice; }}\n", call);
    }
  }
  return text + include_candidate(knobs);
}

/// Throws InputError if the planner fails or its plan is invalid.
Plan run_planner(const Path& planner, const View& view, const agent::KnobValues& knobs,
                 const Shape& shape, const Device& device) {
  const TemporaryFolder folder;
  Command command{.program = planner,
                  .folder = folder.path(),
                  .deadline = std::chrono::seconds(10),
                  .memory_limit_bytes = std::uint64_t{1} << 30,
                  .file_limit_bytes = largest_plan_bytes};
  const auto pass = [&](const char* group, const agent::KnobValues& values) {
    for (const auto& [name, value] : values) {
      command.arguments.insert(command.arguments.end(), {group, name, std::to_string(value)});
    }
  };
  pass("shape", shape.by_name);
  for (const auto& [name, value] : shape.reals) {
    command.arguments.insert(command.arguments.end(), {"scalar", name, fmt::format("{}", value)});
  }
  pass("knob", knobs);
  pass("device", {{"sm_count", device.sm_count},
                  {"shared_bytes_per_block", device.shared_bytes_per_block},
                  {"l2_bytes", device.l2_bytes}});
  const Completion result = run_confined(command, view);
  // Reject a symbolic link, which this unconfined process would follow with its own rights.
  if (!result.succeeded() || !is_regular_file(symlink_status(folder.path() / "plan.json"))) {
    throw InputError(fmt::format("plan() {} {}", result.describe(), clip(trim(result.err), 500)));
  }
  return parse_plan(read_file(folder.path() / "plan.json", largest_plan_bytes));
}

Recipe recipe_for(Vendor vendor, const agent::Candidate& candidate) {
  Recipe recipe{.files = {{"candidate.cu", wrapper_source(vendor, candidate.knobs)},
                          {candidate_file(Language::plan), candidate.source}},
                .arguments = {"--keep", "-lineinfo", "-Xptxas=-v", "candidate.cu", "-o", "planner"},
                .outputs = {"cubin", "ptx", "planner", Toolchain::log_output},
                .deadline = std::chrono::minutes(5),
                .confined = true,
                // Optimising `plan` would take a fifth of the build.
                .optimises_host_code = false};
  if (vendor == Vendor::amd) {
    recipe.arguments = {"-Rpass-analysis=kernel-resource-usage", "-fno-caret-diagnostics",
                        "candidate.cu", "-o", "planner"};
    recipe.outputs = {"planner", Toolchain::log_output};
  }
  return recipe;
}

Bytes device_binary(Vendor vendor, const Path& folder) {
  if (vendor == Vendor::nvidia) return read_file(folder / "cubin");
  Bytes binary;
  tracer::amd::for_each_code_object(read_file(folder / "planner"),
                                    [&](std::string_view found) { binary = found; });
  return binary;
}

void require_launchable(const Plan& plan, const std::vector<std::string>& names) {
  if (plan.launches.empty()) throw InputError("the plan has no launch");
  if (plan.launches.front().overlaps_previous) {
    throw InputError("the plan's first launch has no previous one to overlap");
  }
  for (const Launch& launch : plan.launches) {
    if (std::ranges::count(names, launch.kernel) != 0) continue;
    throw InputError(fmt::format(R"(there is no kernel {} (is it extern "C"?); {})",
                                 clip(launch.kernel, 100), suggest(launch.kernel, names)));
  }
}

/// Returns the failure, but throws Unavailable if the disk is full, which fails any candidate.
Answer fail_unless_disk_full(Verdict verdict, std::string reason) {
  constexpr std::uintmax_t least_room_bytes = 32U << 20;
  for (const Path& folder : {installation::cache(), std::filesystem::temp_directory_path()}) {
    if (space(folder).available < least_room_bytes) {
      throw Unavailable(fmt::format("{}: the disk is too full to build on", folder.string()));
    }
  }
  return failure(verdict, std::move(reason));
}

}  // namespace

std::vector<std::string> kernel_names(const Bytes& binary) {
  std::vector<std::string> names;
  const auto add = [&](const auto& parsed) {
    for (const auto& kernel : parsed.kernels()) names.push_back(kernel.name);
  };
  if (tracer::amd::is_code_object(binary)) {
    add(tracer::amd::CodeObject(binary));
  } else if (!binary.empty()) {
    add(tracer::nvidia::Cubin(binary));
  }
  return names;
}

Built build_candidate(const Toolchain& toolchain, const TaskFile& task,
                      const agent::Candidate& candidate, const std::vector<Case>& cases,
                      const Device& device) {
  const Language language = task.language_of(candidate.source);
  if (language == Language::plan) return build_candidate(toolchain, candidate, cases, device);
  BuiltCandidate built{.cubin = {},
                       .plans = {},
                       .source = candidate.source,
                       .knobs = candidate.knobs,
                       .language = language,
                       .may_call_libraries = task.allows_libraries};
  if (language == Language::host_code) {
    const auto program = build_host_program(toolchain, candidate, task.allows_libraries);
    if (const auto* error = std::get_if<CompileError>(&program)) {
      return fail_unless_disk_full(Verdict::compile_error, error->log);
    }
    const Path& folder = std::get<Path>(program);
    built.cubin = read_file(folder / "cubin");
    built.ptx = read_file(folder / "ptx");
    built.log = read_file(folder / Toolchain::log_output);
  } else if (task.vendor() == Vendor::amd) {
    return failure(Verdict::compile_error, "on AMD's GPUs, a candidate needs a `plan` function");
  } else if (task.project) {
    try {
      unbundle(*task.project, candidate.source);
    } catch (const InputError& error) {
      return failure(Verdict::compile_error, error.what());
    }
  }
  return built;
}

Built build_candidate(const Toolchain& toolchain, const agent::Candidate& candidate,
                      const std::vector<Case>& cases, const Device& device) {
  const Vendor vendor = toolchain.vendor();
  const auto built = toolchain.build(recipe_for(vendor, candidate));
  if (const auto* error = std::get_if<CompileError>(&built)) {
    return fail_unless_disk_full(Verdict::compile_error, error->log);
  }
  const Path& folder = std::get<Path>(built);
  BuiltCandidate compiled{.cubin = device_binary(vendor, folder),
                          .plans = {},
                          .source = candidate.source,
                          .knobs = candidate.knobs,
                          .ptx = vendor == Vendor::nvidia ? read_file(folder / "ptx") : "",
                          .log = read_file(folder / Toolchain::log_output)};
  const std::vector<std::string> kernels = kernel_names(compiled.cubin);
  View view{toolchain_folders()};
  view.readable.push_back(folder / "planner");
  for (const Case& each : cases) {
    try {
      compiled.plans.push_back(
          run_planner(folder / "planner", view, candidate.knobs, each.shape, device));
      require_launchable(compiled.plans.back(), kernels);
    } catch (const InputError& error) {
      // The planner's own message could reveal a hidden shape.
      return fail_unless_disk_full(
          Verdict::bad_plan,
          fmt::format(
              "{}: {}", each.label,
              each.hidden ? "plan() must take any size that the task allows" : trim(error.what())));
    }
  }
  return compiled;
}

}  // namespace tuner::harness
