#include "tests/support/cubins.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "harness/build/toolchain.hpp"
#include "platform/installation.hpp"
#include "platform/process/process.hpp"
#include "platform/text.hpp"
#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

using Options = std::vector<std::string>;

/// The output's path in the cache. `kind` is "cubin" or "ptx".
Path build(const std::string& source, const std::string& architecture, const std::string& kind,
           const Options& options) {
  harness::Recipe recipe{.files = {{"kernel.cu", source}},
                         .arguments = {"-" + kind, "kernel.cu"},
                         .outputs = {kind},
                         .deadline = std::chrono::minutes(5)};
  recipe.arguments.insert(recipe.arguments.end(), options.begin(), options.end());
  const auto built = harness::Toolchain(architecture).build(recipe);
  if (const auto* error = std::get_if<harness::CompileError>(&built)) {
    throw std::runtime_error(error->log);
  }
  return std::get<Path>(built) / kind;
}

Options with_knobs(Options options, const agent::KnobValues& knobs) {
  for (const auto& [name, value] : knobs) options.push_back(fmt::format("-D{}={}", name, value));
  return options;
}

std::string source_of(const std::string& file) {
  return read_file(installation::shared("test-kernels") / file);
}

void run_or_throw(const Command& command) {
  const Completion result = run(command);
  if (!result.succeeded()) throw std::runtime_error(result.describe() + ": " + result.err);
}

tracer::nvidia::Cubin convert(const Path& tool, const std::string& architecture,
                              const std::string& name, const Bytes& input) {
  const TemporaryFolder folder;
  write_file(folder.path() / name, input);
  run_or_throw({.program = tool,
                .arguments = {"-arch", architecture, name, "-o", "result"},
                .folder = folder.path()});
  return tracer::nvidia::Cubin(read_file(folder.path() / "result"));
}

Path ptxas_of_cuda_12() {
  Command install{.program = installation::internal("install-nvidia"),
                  .arguments = {"--cuda-12"},
                  .deadline = std::chrono::minutes(10)};
  // A download needs this machine's proxies and certificates.
  for (char* const* variable = environ; *variable != nullptr; ++variable) {
    const std::string line = *variable;
    install.environment[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
  }
  run_or_throw(install);
  return installation::nvidia_packages() / "nvidia/cu12/bin/ptxas";
}

void set_directive(std::string& ptx, const std::string& name, const std::string& value) {
  const std::size_t start = ptx.find("\n" + name + " ") + name.size() + 2;
  ptx.replace(start, ptx.find('\n', start) - start, value);
}

}  // namespace

tracer::nvidia::Cubin compile(const std::string& source, const agent::KnobValues& knobs,
                              const std::string& architecture, Options options) {
  return tracer::nvidia::Cubin(
      read_file(build(source, architecture, "cubin", with_knobs(std::move(options), knobs))));
}

std::string compile_to_ptx(const std::string& source, const agent::KnobValues& knobs) {
  return read_file(build(source, "sm_90a", "ptx", with_knobs({"-lineinfo"}, knobs)));
}

tracer::nvidia::Cubin compile_test_kernels(const std::string& file, const std::string& architecture,
                                           const Options& options) {
  if (architecture != "sm_70" && architecture != "sm_72") {
    return tracer::nvidia::Cubin(read_file(build(source_of(file), architecture, "cubin", options)));
  }
  std::string ptx = read_file(build(source_of(file), "sm_75", "ptx", options));
  set_directive(ptx, ".version", "8.8");
  set_directive(ptx, ".target", architecture);
  return convert(ptxas_of_cuda_12(), architecture, "kernel.ptx", ptx);
}

tracer::nvidia::Cubin link_test_kernels(const std::string& file, const std::string& architecture) {
  return convert(harness::require_compiler().program.parent_path() / "nvlink", architecture,
                 "kernel.cubin", compile_test_kernels(file, architecture, {"-rdc=true"}).bytes());
}

tracer::nvidia::Cubin compile_attention(const agent::KnobValues& changes) {
  agent::Candidate seed = harness::load_task("flash_attention").seed_candidate();
  for (const auto& [name, value] : changes) seed.knobs.at(name) = value;
  return compile(seed.source, seed.knobs);
}

Path nvdisasm() { return harness::require_cuda_tool("nvdisasm"); }

Path ptxas() { return harness::require_compiler().program.parent_path() / "ptxas"; }

tracer::nvidia::CodeByKernel decode(const tracer::nvidia::Cubin& cubin) {
  return tracer::nvidia::decode(cubin, nvdisasm());
}

std::vector<std::string> disassemble_words(std::string_view words, const std::string& target) {
  const TemporaryFolder folder;
  write_file(folder.path() / "words", Bytes(words));
  const Completion listing =
      run({.program = nvdisasm(), .arguments = {"-b", target, folder.path() / "words"}});
  REQUIRE(listing.succeeded());
  std::vector<std::string> lines;
  for (const std::string_view line : split_lines(listing.out)) {
    const std::size_t start = line.find("*/");
    if (start != std::string_view::npos) {
      lines.emplace_back(trim(line.substr(start + 2, line.find(';') - start - 2)));
    }
  }
  return lines;
}

}  // namespace tuner::test
