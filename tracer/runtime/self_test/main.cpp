// tuner-self-test-VENDOR BINARY GPU [NAME=VALUE...]
//
// Launches each kernel of self_test_launches.hpp once, and prints its name and a checksum of its
// output. All of `protocol::gpu_variables` are unset, and then each NAME=VALUE is set.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>
#include <vector>

#include "platform/hash.hpp"
#include "tracer/runtime/protocol/protocol.hpp"
#include "tracer/runtime/protocol/self_test_launches.hpp"
#include "tracer/runtime/self_test/gpu.hpp"

namespace tuner::tracer::self_test {
namespace {

void run_kernels(std::span<char*> words) {
  for (const char* variable : protocol::gpu_variables) unsetenv(variable);
  for (char* assignment : words.subspan(3)) putenv(assignment);
  const Bytes binary = read_file(words[1]);
  open_gpu(words[2], binary);

  std::vector<std::uint32_t> input(input_words);
  std::ranges::generate(input, std::minstd_rand());  // NOLINT(bugprone-random-generator-seed)
  std::uint64_t in = upload(input);
  for (const Kernel& kernel : kernels) {
    // The output is twice as large as the kernel needs, so that a stray store is detected.
    std::vector<std::uint32_t> output(std::size_t{2} * kernel.cuda_blocks * threads_in_block);
    std::uint64_t out = upload(output);
    std::uint32_t count = turns;
    std::array<void*, 3> arguments{&in, &out, &count};
    launch(kernel, arguments.data());
    download(out, output);
    fmt::print("{} {}\n", kernel.name,
               sha256({reinterpret_cast<const char*>(output.data()), 4 * output.size()}));
  }
}

}  // namespace
}  // namespace tuner::tracer::self_test

// NOLINTNEXTLINE(bugprone-exception-escape): if the reason cannot be written, aborting says enough.
int main(int count, char** arguments) {
  if (count < 3) return 2;
  try {
    tuner::tracer::self_test::run_kernels({arguments, static_cast<std::size_t>(count)});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
