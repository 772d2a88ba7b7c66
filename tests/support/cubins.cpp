#include "tests/support/cubins.hpp"

#include <fmt/core.h>

#include "harness/build/nvcc.hpp"

namespace tuner::test {

tracer::Cubin compile(const std::string& source, const agent::KnobValues& knobs,
                      const std::string& architecture) {
  harness::Recipe recipe{.files = {{"kernel.cu", source}},
                         .arguments = {"-cubin", "kernel.cu"},
                         .products = {"cubin"},
                         .deadline = std::chrono::minutes(5)};
  for (const auto& [name, value] : knobs) {
    recipe.arguments.push_back(fmt::format("-D{}={}", name, value));
  }
  const auto built = harness::Nvcc(architecture).build(recipe);
  if (const auto* error = std::get_if<harness::CompileError>(&built)) {
    throw std::runtime_error(error->log);
  }
  return tracer::Cubin(read_file(std::get<Path>(built) / "cubin"));
}

tracer::Cubin compile_attention(const agent::KnobValues& changes) {
  agent::Candidate seed = harness::load_task("flash_attention").seed_candidate();
  for (const auto& [name, value] : changes) seed.knobs.at(name) = value;
  return compile(seed.source, seed.knobs);
}

tracer::CodeByKernel decode(const tracer::Cubin& cubin) {
  return tracer::decode(cubin, harness::require_cuda_tool("nvdisasm"));
}

}  // namespace tuner::test
