#include "tracer/nvidia/experiments/kinds.hpp"

#include <algorithm>

#include "platform/text.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"

namespace tuner::tracer::nvidia {
namespace {

using Kind = InstructionKind;

constexpr auto families_by_kind = std::to_array<std::pair<Kind, std::string_view>>({
    {Kind::fp32, "FFMA FADD FMUL FFMA2 FADD2 FMUL2"},
    {Kind::fp16, "HFMA2 HADD2 HMUL2"},
    {Kind::fp64, "DFMA DADD DMUL DSETP DMNMX"},
    {Kind::special, "MUFU F2F F2I I2F FRND POPC FLO BREV FCHK"},
    {Kind::integer,
     "IMAD IADD IADD3 VIADD ISETP LOP3 SHF LEA IABS IMNMX VIMNMX VIADDMNMX IDP PRMT SEL"},
    {Kind::global_load, "LDG LD LDGSTS"},
    {Kind::global_store, "STG ST"},
    {Kind::global_atomic, "ATOMG ATOM REDG RED"},
    {Kind::shared_load, "LDS LDSM"},
    {Kind::shared_store, "STS STSM"},
    {Kind::shared_atomic, "ATOMS"},
    {Kind::local, "LDL STL"},
    {Kind::shuffle, "SHFL"},
    {Kind::barrier, "BAR"},
    {Kind::tma, "UTMALDG UTMASTG UTMAREDG UBLKCP UBLKRED"},
    {Kind::control, "BRA BRX BRXU CALL RET EXIT BSSY BSYNC BREAK WARPSYNC ENDCOLLECTIVE YIELD"},
});

bool has_modifier(const Instruction& instruction, std::string_view modifier) {
  return std::ranges::count(split(instruction.mnemonic, "."), modifier) != 0;
}

bool moves_matrices(const Instruction& instruction) {
  return instruction.family() == "LDSM" || instruction.family() == "STSM";
}

}  // namespace

InstructionKind kind_of(const Instruction& instruction) {
  using enum Operation;
  const Operation operation = instruction.operation;
  if (operation == async_mma || operation == warp_mma || operation == tensor_memory_mma) {
    return Kind::mma;
  }
  if (operation == call) {
    for (const std::string_view word : {"_f64", "accurate_pow", "trig_reduction_slowpathd"}) {
      if (instruction.operands.find(word) != std::string::npos) return Kind::fp64;
    }
  }
  // ptxas loads constants with `HFMA2.MMA R0, -RZ, RZ, 0, 0`.
  if (instruction.family() == "HFMA2" && instruction.reads.general.none()) return Kind::other;
  for (const auto& [kind, families] : families_by_kind) {
    if (std::ranges::count(split(families, " "), instruction.family()) == 0) continue;
    const bool is_double =
        has_modifier(instruction, "F64") || instruction.mnemonic.ends_with("64H");
    return kind == Kind::special && is_double ? Kind::fp64 : kind;
  }
  return Kind::other;
}

bool calls_user_function(const Instruction& instruction) {
  return instruction.operation == Operation::call && !instruction.targets.empty() &&
         instruction.operands.find("$__internal") == std::string::npos;
}

std::uint32_t lane_bytes_of(const Instruction& instruction) {
  if (const auto access = memory_access(instruction)) return access->shape.lane_bytes;
  const Kind kind = kind_of(instruction);
  if (!is_shared(kind) && kind != Kind::local) return 0;
  if (moves_matrices(instruction) || has_modifier(instruction, "128")) return 16;
  if (has_modifier(instruction, "64")) return 8;
  if (has_modifier(instruction, "U16") || has_modifier(instruction, "S16")) return 2;
  return has_modifier(instruction, "U8") || has_modifier(instruction, "S8") ? 1 : 4;
}

std::uint32_t addressing_lanes(const Instruction& instruction) {
  if (!moves_matrices(instruction) || instruction.mnemonic.ends_with(".4")) return 32;
  return instruction.mnemonic.ends_with(".2") ? 16 : 8;
}

}  // namespace tuner::tracer::nvidia
