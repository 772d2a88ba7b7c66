// What differs between AMD's targets. The facts come from AMD's ISA guides and from LLVM's user
// guide for AMDGPU. None was checked on hardware.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace tuner::tracer::amd {

constexpr const char* never_run_notice =
    "the AMD back end has never run on hardware; docs/reference/amd.md says how to check it";

constexpr const char* unsampled_notice = "AMD's GPUs are not sampled";

/// The period of the constant-rate clock, for runtimes that do not report it.
constexpr std::uint32_t usual_tick_ns = 10;

struct Target {
  std::string_view name;
  std::uint8_t elf_machine;  ///< The low byte of the ELF header's flags.
  int generation;
  // VGPRs per lane of one SIMD, at the smallest wave size. On RDNA, wave64 halves both values.
  std::uint32_t vector_file;
  std::uint32_t allocation_step;
  std::uint32_t most_waves;  ///< Per SIMD.

  /// Whether the AGPRs follow the VGPRs in one register file, at the descriptor's offset.
  bool has_unified_file() const { return generation == 9 && vector_file == 512; }
  /// Whether v0 holds all three of a thread's indices, in ten bits each.
  bool packs_thread_indices() const { return has_unified_file() || generation >= 11; }
  /// Whether the block's indices are in TTMP9 and TTMP7 instead of in SGPRs.
  bool has_block_in_trap_registers() const { return generation >= 12; }
  bool has_chiplets() const { return name == "gfx942" || name == "gfx950"; }
  /// On this target a branch by exactly 63 words misses its destination, and a branch between an
  /// LDS access and a vector memory access can reorder the two.
  bool has_branch_errata() const { return name == "gfx1010"; }
  /// Whether, once a vector instruction has read an SGPR, every later use of the SGPR needs a wait.
  /// The kernel's own code would lack those waits if a probe borrowed its SGPRs.
  bool taints_scalars() const { return generation >= 12; }

  std::uint32_t scalar_registers() const { return generation == 9 ? 102 : 106; }
  /// These SGPRs hold VCC, the flat scratch address and the XNACK mask.
  std::uint32_t reserved_scalars() const { return generation == 9 ? 6 : 2; }
  std::uint32_t clock_bits() const { return generation == 11 ? 20 : 32; }
  /// Returns the granule in which the descriptor counts VGPRs.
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
