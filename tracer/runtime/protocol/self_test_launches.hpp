// What the self-test's programs launch, and what `tuner` therefore expects of their traces.
#pragma once

#include <cstdint>

namespace tuner::tracer::self_test {

constexpr std::uint32_t blocks = 4;

struct Kernel {
  const char* name;
  /// Not every kernel is captured: access probes skip callees, and each capture takes a process.
  bool is_captured;
  /// Only on NVIDIA GPUs is a large grid sampled, which gives the kernel a second body.
  std::uint32_t cuda_blocks = blocks;
};

// Device code includes this header too, and HIP device code has no <array>.
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
constexpr Kernel kernels[] = {{"barriers", true},
                              {"divergence", true},
                              {"mma", false},
                              {"copies", true},
                              {"calls", false, 1024}};

constexpr std::uint32_t threads_in_block = 128;
constexpr std::uint32_t input_words = 1024;
constexpr std::uint32_t turns = 7;
/// The driver packs smaller allocations together, where a capture cannot tell them apart.
constexpr std::uint32_t buffer_bytes = 2U << 20;

}  // namespace tuner::tracer::self_test
