// All that the splicer knows about one generation of GPU.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace tuner::tracer {

/// The least cycles from one instruction's issue to that of another which depends on it: the worst
/// case of each pipe in NVIDIA's hazard tables, as extracted by the denvdis project.
struct Latencies {
  std::uint32_t math_to_math;
  std::uint32_t math_to_store;
  std::uint32_t uniform_to_uniform;
  std::uint32_t uniform_to_store;
  std::uint32_t uniform_constant_to_math;
  std::uint32_t register_to_uniform;
  std::uint32_t scoreboard_to_wait;
  std::uint32_t math_to_register_ceiling;
  std::uint32_t barrier_to_memory;  ///< As ptxas leaves it.
};

struct Architecture {
  std::uint32_t sm_version;
  std::uint32_t uniform_registers;
  /// The top of every allocation is the hardware's: under a budget of 240, R238 is illegal.
  std::uint32_t reserved_registers;
  std::uint32_t register_allocation_step;
  std::uint32_t registers_at_full_occupancy;
  /// Offsets into constant bank 0 of blockDim.x and gridDim.x. Their y follows.
  std::uint32_t block_size_constant;
  std::uint32_t grid_size_constant;
  Latencies latencies;
};

inline constexpr std::array architectures{
    Architecture{.sm_version = 90,
                 .uniform_registers = 63,
                 .reserved_registers = 2,
                 .register_allocation_step = 8,
                 .registers_at_full_occupancy = 32,
                 .block_size_constant = 0x0,
                 .grid_size_constant = 0xc,
                 .latencies = {.math_to_math = 6,
                               .math_to_store = 8,
                               .uniform_to_uniform = 4,
                               .uniform_to_store = 12,
                               .uniform_constant_to_math = 5,
                               .register_to_uniform = 15,
                               .scoreboard_to_wait = 2,
                               .math_to_register_ceiling = 9,
                               .barrier_to_memory = 6}},
};

inline const Architecture* find_architecture(std::uint32_t sm_version) {
  const auto* found = std::ranges::find(architectures, sm_version, &Architecture::sm_version);
  return found == architectures.end() ? nullptr : found;
}

}  // namespace tuner::tracer
