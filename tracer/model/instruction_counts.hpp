// What each instruction of a kernel is, and how often it ran.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace tuner::tracer {

enum class InstructionKind : std::uint8_t {
  other,
  fp32,  ///< Additions, multiplications and FMAs only. So is `fp16`.
  fp16,
  fp64,  ///< All that the fp64 pipe runs, conversions included.
  integer,
  special,  ///< Special functions, and the conversions that share their pipe.
  mma,
  global_load,  ///< Includes `cp.async`, and generic addresses.
  global_store,
  global_atomic,
  shared_load,
  shared_store,
  shared_atomic,
  local,
  shuffle,
  barrier,
  control,
  tma,
};

constexpr auto names(InstructionKind /*tag*/) {
  return std::array{"other",         "fp32",        "fp16",
                    "fp64",          "integer",     "special",
                    "mma",           "global_load", "global_store",
                    "global_atomic", "shared_load", "shared_store",
                    "shared_atomic", "local",       "shuffle",
                    "barrier",       "control",     "tma"};
}

constexpr bool is_global(InstructionKind kind) {
  return kind >= InstructionKind::global_load && kind <= InstructionKind::global_atomic;
}

constexpr bool is_shared(InstructionKind kind) {
  return kind >= InstructionKind::shared_load && kind <= InstructionKind::shared_atomic;
}

struct InstructionCounts {
  static constexpr std::int32_t no_line = -1;

  std::uint32_t offset = 0;
  std::string opcode;
  InstructionKind kind = InstructionKind::other;
  std::int32_t line = no_line;     ///< An index into `Metrics::lines`.
  std::uint32_t block_offset = 0;  ///< Where its basic block starts.
  std::uint32_t stall_cycles = 0;  ///< Before its warp can issue again.
  std::uint32_t lane_bytes = 0;    ///< Of a memory access.
  std::uint32_t mma_flops = 0;     ///< Of one execution by one warp.
  /// The flops of dense 16-bit MMAs that take as long as this one; 0 if that is unknown.
  std::uint32_t mma_dense_flops = 0;
  bool in_division = false;
  /// An address or a loop's exit depends on its result, so no experiment removes it.
  bool steers = false;
  bool awaits_load = false;  ///< It is the first to wait for some load from global memory.
  bool has_probe = false;    ///< If its basic block had none, the counts are 0.

  // These are sums over all warps. A memory access counts only the lanes whose guard holds.
  std::uint64_t executions = 0;
  std::uint64_t lanes = 0;
  // These are distinct within one execution of a memory access, and 0 if they were not counted.
  std::uint64_t addresses = 0;
  std::uint64_t sectors = 0;
  std::uint64_t wavefronts = 0;  ///< Passes through the banks, or 128-byte lines of L1.

  /// In SASS, wgmma is HGMMA and its kin, and tcgen05.mma is UTCHMMA and its kin.
  bool is_async_mma() const {
    return kind == InstructionKind::mma &&
           (opcode.find("GMMA") != std::string::npos || opcode.starts_with("UTC"));
  }
  bool is_compare_and_swap() const { return opcode.find(".CAS") != std::string::npos; }
};

}  // namespace tuner::tracer
