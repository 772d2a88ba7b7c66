// All that the probes know about one generation of GPU.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace tuner::tracer::nvidia {

/// The minimum cycles from an instruction's issue to the issue of a dependent instruction. Each is
/// the worst case of its pipe in NVIDIA's hazard tables, as extracted by the denvdis project.
struct Latencies {
  std::uint32_t math_to_math = 6;
  std::uint32_t math_to_store = 8;
  std::uint32_t predicate_to_guard = 13;
  std::uint32_t uniform_to_uniform = 4;
  std::uint32_t uniform_to_store = 12;
  std::uint32_t uniform_constant_to_math = 5;
  std::uint32_t register_to_uniform = 15;
  std::uint32_t scoreboard_to_wait = 2;
  std::uint32_t math_to_register_ceiling = 9;
  std::uint32_t tensor_fence_to_special = 6;
  std::uint32_t barrier_to_memory = 6;  ///< The gap that ptxas leaves.

  static constexpr std::uint32_t longest = 15;
};

struct Architecture {
  // These constants are the same on every supported target. The hardware reserves the top registers
  // of every allocation: with 240 allocated, R238 is illegal.
  static constexpr std::uint32_t reserved_registers = 2;
  static constexpr std::uint32_t register_allocation_step = 8;
  static constexpr std::uint32_t most_registers = 255;
  static constexpr std::uint32_t schedulers = 4;
  static constexpr std::uint32_t registers_in_lane = 512;  ///< In one scheduler's register file.

  std::uint32_t sm_version = 0;
  std::uint32_t warps_per_sm = 64;
  std::uint32_t uniform_registers = 63;
  std::uint32_t zero_uniform = 63;
  bool uniform_move_is_slow = false;  ///< R2UR has another opcode, and needs a scoreboard.
  bool has_elect = true;
  bool old_store_scopes = false;
  /// The offset in constant bank 0 of the kernel parameters' generic address, which is used to
  /// reach a tensor map passed as a parameter. It is 0 on targets without tensor maps.
  std::uint32_t parameters_address_constant = 0;
  /// The dense 16-bit MMA rate of one scheduler's tensor core, or 0 if unknown. It is derived from
  /// NVIDIA's peak rate, SM count and clock for the generation's fastest GPU (see
  /// trace/tensor_rate.hpp).
  std::uint32_t tensor_flops_per_cycle = 0;
  Latencies latencies{};
};

namespace generations {

constexpr Architecture turing(std::uint32_t sm_version, std::uint32_t warps_per_sm) {
  return {.sm_version = sm_version,
          .warps_per_sm = warps_per_sm,
          .uniform_move_is_slow = true,
          .has_elect = false,
          .old_store_scopes = true};
}

constexpr Architecture volta(std::uint32_t sm_version) {
  Architecture chip = turing(sm_version, 64);
  chip.uniform_registers = 0;
  return chip;
}

constexpr Architecture ampere(std::uint32_t sm_version, std::uint32_t warps_per_sm) {
  Architecture chip = turing(sm_version, warps_per_sm);
  chip.old_store_scopes = false;
  chip.tensor_flops_per_cycle = sm_version == 80 ? 512 : 0;
  return chip;
}

constexpr Architecture hopper{
    .sm_version = 90, .parameters_address_constant = 0x198, .tensor_flops_per_cycle = 1024};

/// Blackwell has more uniform registers, but probes use only the 63 that earlier targets have.
constexpr Architecture blackwell(std::uint32_t sm_version, std::uint32_t warps_per_sm) {
  return {.sm_version = sm_version,
          .warps_per_sm = warps_per_sm,
          .zero_uniform = 255,
          .parameters_address_constant = 0x348,
          .latencies = {.predicate_to_guard = 14}};
}

}  // namespace generations

inline constexpr std::array architectures{generations::volta(70),
                                          generations::volta(72),
                                          generations::turing(75, 32),
                                          generations::ampere(80, 64),
                                          generations::ampere(86, 48),
                                          generations::ampere(89, 48),
                                          generations::hopper,
                                          generations::blackwell(100, 64),
                                          generations::blackwell(103, 64),
                                          generations::blackwell(120, 48)};

inline const Architecture* find_architecture(std::uint32_t sm_version) {
  const auto* found = std::ranges::find(architectures, sm_version, &Architecture::sm_version);
  return found == architectures.end() ? nullptr : found;
}

constexpr std::uint32_t allocated_registers(std::uint32_t count) {
  constexpr std::uint32_t step = Architecture::register_allocation_step;
  return std::max((count + step - 1) / step * step, step);
}

/// How many warps an SM holds, if registers are the only limit.
constexpr std::uint32_t resident_warps(const Architecture& chip, std::uint32_t register_count) {
  return std::min(chip.warps_per_sm, Architecture::registers_in_lane /
                                         allocated_registers(register_count) *
                                         Architecture::schedulers);
}

/// The highest register count at which an SM still holds `warps` warps.
constexpr std::uint32_t registers_to_hold(std::uint32_t warps) {
  constexpr std::uint32_t step = Architecture::register_allocation_step;
  const std::uint32_t each = (std::max(warps, 1U) - 1) / Architecture::schedulers + 1;
  return std::min(Architecture::registers_in_lane / each / step * step,
                  Architecture::most_registers);
}

}  // namespace tuner::tracer::nvidia
