// What differs between AMD's targets. The facts come from AMD's ISA guides and from LLVM's user
// guide for AMDGPU. None was checked on hardware.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace tuner::tracer::amd {

constexpr const char* never_run_notice =
    "the AMD back end has never run on hardware; docs/amd.md says how to check it";

constexpr const char* unsampled_notice = "AMD's GPUs are not sampled";

/// Of the constant-rate clock, where the runtime does not say.
constexpr std::uint32_t usual_tick_ns = 10;

struct Target {
  std::string_view name;
  std::uint8_t elf_machine;  ///< The low byte of the ELF header's flags.
  int generation;
  // For a lane of one SIMD, in its narrowest waves. On RDNA, waves of 64 halve these two.
  std::uint32_t vector_file;
  std::uint32_t allocation_step;
  std::uint32_t most_waves;  ///< On a SIMD.

  /// Then the accumulators lie behind the other vector registers, at the descriptor's offset.
  bool has_unified_file() const { return generation == 9 && vector_file == 512; }
  /// Then v0 holds all three of a thread's indices, in ten bits each.
  bool packs_thread_indices() const { return has_unified_file() || generation >= 11; }
  /// Then TTMP9 and TTMP7 hold the block's indices, and no SGPR does.
  bool has_block_in_trap_registers() const { return generation >= 12; }
  bool has_chiplets() const { return name == "gfx942" || name == "gfx950"; }
  /// A branch by exactly 63 words goes astray, and a branch between an access to LDS and one to
  /// memory can reorder the two.
  bool has_branch_errata() const { return name == "gfx1010"; }
  /// Once a vector instruction has read an SGPR, every later use of it needs a wait, which the
  /// kernel's own code would lack.
  bool taints_scalars() const { return generation >= 12; }

  std::uint32_t scalar_registers() const { return generation == 9 ? 102 : 106; }
  /// For VCC, the flat scratch address and the XNACK mask.
  std::uint32_t reserved_scalars() const { return generation == 9 ? 6 : 2; }
  std::uint32_t clock_bits() const { return generation == 11 ? 20 : 32; }
  /// In which the descriptor counts vector registers.
  std::uint32_t counting_step(std::uint32_t lanes) const {
    return has_unified_file() || lanes == 32 ? 8 : 4;
  }
  std::uint32_t waves_on_simd(std::uint32_t registers, std::uint32_t lanes) const {
    const std::uint32_t passes = generation == 9 ? 1 : lanes / 32;
    const std::uint32_t steps = (registers * passes + allocation_step - 1) / allocation_step;
    return std::min(most_waves, vector_file / allocation_step / std::max(steps, 1U));
  }
};

inline constexpr auto targets = std::to_array<Target>({
    {"gfx908", 0x30, 9, 256, 4, 10},
    {"gfx90a", 0x3f, 9, 512, 8, 8},
    {"gfx942", 0x4c, 9, 512, 8, 8},
    {"gfx950", 0x4f, 9, 512, 8, 8},
    {"gfx1010", 0x33, 10, 1024, 8, 20},
    {"gfx1030", 0x36, 10, 1024, 16, 16},
    {"gfx1100", 0x41, 11, 1536, 24, 16},
    {"gfx1150", 0x43, 11, 1024, 16, 16},
    {"gfx1200", 0x48, 12, 1536, 24, 16},
});

inline const Target* find_target(std::string_view name) {
  const auto* found = std::ranges::find(targets, name, &Target::name);
  return found != targets.end() ? found : nullptr;
}

inline const Target* find_target(std::uint8_t elf_machine) {
  const auto* found = std::ranges::find(targets, elf_machine, &Target::elf_machine);
  return found != targets.end() ? found : nullptr;
}

}  // namespace tuner::tracer::amd
