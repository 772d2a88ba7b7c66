// Moves the code of kernels from NVIDIA's installed libraries. TUNER_SWEEP_KERNELS sets how many
// are drawn from each library for each target, and TUNER_SWEEP_TARGET picks one target, such as 90.
#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <set>

#include "harness/machine/toolkit.hpp"
#include "platform/process/process.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/moved_code.hpp"
#include "tracer/nvidia/binary/container.hpp"
#include "tracer/nvidia/isa/architecture.hpp"
#include "tracer/nvidia/isa/encoder.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

constexpr std::size_t most_kernels_of_a_cubin = 16;
constexpr std::size_t most_bytes_of_a_batch = std::size_t{1} << 19;

struct Tally {
  std::size_t kernels = 0;
  std::size_t refused = 0;
};

std::size_t setting(const std::string& variable, std::size_t otherwise) {
  const std::string value = environment_variable(variable);
  return value.empty() ? otherwise : std::stoul(value);
}

std::set<Path> installed_libraries() {
  std::set<Path> libraries;
  for (const Path& folder : harness::cudnn_search_folders()) {
    for (const char* name : {"libcublas.so.13", "libcublasLt.so.13", "libcudnn_adv.so.9",
                             "libcudnn_engines_precompiled.so.9", "libcudnn_ops.so.9",
                             "libcusolver.so.12", "libnccl.so.2"}) {
      if (exists(folder / name)) libraries.insert(canonical(folder / name));
    }
  }
  return libraries;
}

/// The register allocator relies on nvdisasm's table for all that an instruction touches.
std::optional<std::string> find_unlisted_register(const Instruction& instruction) {
  const std::string text = " " + instruction.operands;
  Registers touched = instruction.reads;
  touched |= instruction.writes;
  for (std::size_t at = 1; at + 1 < text.size() && text[at] != '`'; ++at) {
    const bool uniform = text[at - 1] == 'U';
    if (text[at] != 'R' || std::isdigit(text[at + 1]) == 0 ||
        std::isalnum(text[at - (uniform ? 2 : 1)]) != 0) {
      continue;
    }
    if (!(uniform ? touched.uniform : touched.general)[std::stoul(text.substr(at + 1))]) {
      return instruction.mnemonic + text;
    }
  }
  return std::nullopt;
}

/// A scoreboard on an instruction that is listed as prompt would show the list wrong for a target.
bool is_listed_as_prompt_but_is_not(const Instruction& instruction) {
  Instruction bare;
  bare.mnemonic = instruction.mnemonic;
  bare.word = sass::nop();
  return has_short_fixed_latency(bare) && !has_short_fixed_latency(instruction);
}

void sweep(const Cubin& cubin, std::mt19937& random, Tally& tally) {
  std::vector<Kernel> kernels = cubin.kernels();
  std::ranges::shuffle(kernels, random);
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(kernels.size(), most_kernels_of_a_cubin) &&
                              bytes < most_bytes_of_a_batch;) {
    bytes += cubin.code(kernels[count++]).size();
  }
  kernels.resize(count);
  const CodeByKernel code = tracer::nvidia::decode(cubin, kernels, nvdisasm());
  tally.kernels += kernels.size();
  for (const auto& [name, complaint] : move_and_compare(cubin, kernels, code, 7)) {
    INFO(name);
    CHECK_THAT(complaint, has("refused"));
    fmt::print("sm_{} {}: {}\n", cubin.sm_version(), complaint, name);
    ++tally.refused;
  }
  for (const auto& [name, instructions] : code) {
    INFO(name);
    const auto slow = std::ranges::find_if(instructions, is_listed_as_prompt_but_is_not);
    if (slow != instructions.end()) FAIL_CHECK(slow->mnemonic << " sets a scoreboard");
    std::optional<std::string> unlisted;
    for (std::size_t at = 0; at < instructions.size() && !unlisted; ++at) {
      unlisted = find_unlisted_register(instructions[at]);
    }
    if (unlisted) FAIL_CHECK(*unlisted << " has a register that is not in the table");
  }
}

TEST_CASE("the code of library kernels moves, on every supported target that they hold", "[long]") {
  const std::size_t wanted = setting("TUNER_SWEEP_KERNELS", 4);
  const std::size_t only = setting("TUNER_SWEEP_TARGET", 0);
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  std::map<std::uint32_t, Tally> tallies;
  for (const Path& library : installed_libraries()) {
    const Container container(read_file(library));
    std::vector<Container::Entry> entries = container.entries();
    std::ranges::shuffle(entries, random);
    const std::map<std::uint32_t, Tally> earlier = tallies;
    for (const Container::Entry& entry : entries) {
      if ((only != 0 && entry.sm_version != only) ||
          find_architecture(entry.sm_version) == nullptr) {
        continue;
      }
      Tally& tally = tallies[entry.sm_version];
      const auto start = earlier.find(entry.sm_version);
      if (tally.kernels - (start == earlier.end() ? 0 : start->second.kernels) >= wanted) continue;
      INFO(library << " at " << entry.offset);
      CHECK_NOTHROW(sweep(container.unpack(entry), random, tally));
    }
  }
  REQUIRE_FALSE(tallies.empty());
  for (const auto& [target, tally] : tallies) {
    fmt::print("sm_{}: {} kernels, {} refused\n", target, tally.kernels, tally.refused);
    CHECK(tally.refused * 100 <= tally.kernels);
  }
}

}  // namespace
}  // namespace tuner::test
