#include "tracer/nvidia/isa/instruction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace tuner::tracer::nvidia {
namespace {

using enum Operation;

/// The first entry that is a dot-delimited prefix of the mnemonic applies.
constexpr auto operations = std::to_array<std::pair<std::string_view, Operation>>({
    {"BRA", branch},
    {"BRX", branch},
    {"BRXU", branch},
    {"CALL", call},
    {"RET", return_from_call},
    {"EXIT", exit},
    {"JMP", unknown_jump},
    {"JMX", unknown_jump},
    {"JMXU", unknown_jump},
    {"RPCMOV", unknown_jump},
    {"RTT", unknown_jump},
    {"BSSY", convergence_setup},
    {"WARPSYNC.COLLECTIVE", collective_begin},
    {"ENDCOLLECTIVE", collective_end},
    {"USETMAXREG", set_register_ceiling},
    {"SYNCS.PHASECHK", mbarrier_test},
    {"BAR.SYNC", barrier_wait},
    {"BAR.RED", barrier_wait},
    {"UCGABAR_WAIT", barrier_wait},
    {"DEPBAR", counted_wait},
    {"ACQBULK", dependency_wait},
    {"WARPGROUP.ARRIVE", tensor_begin},
    {"HGMMA", async_mma},
    {"QGMMA", async_mma},
    {"IGMMA", async_mma},
    {"BGMMA", async_mma},
    {"WARPGROUP.DEPBAR", tensor_wait},
    {"HMMA", warp_mma},
    {"IMMA", warp_mma},
    {"BMMA", warp_mma},
    {"DMMA", warp_mma},
    {"QMMA", warp_mma},
    {"OMMA", warp_mma},
    {"UTCHMMA", tensor_memory_mma},
    {"UTCIMMA", tensor_memory_mma},
    {"UTCQMMA", tensor_memory_mma},
    {"UTCOMMA", tensor_memory_mma},
    {"UTMALDG", bulk_load},
    {"UBLKCP.S.G", bulk_load},
    {"UTMASTG", bulk_store},
    {"UTMAREDG", bulk_store},
    {"UBLKCP.G.S", bulk_store},
    {"LDG", global_load},
    {"LDGSTS", global_load},
    {"STG", global_store},
    {"MUFU.EX2", exponential},
});

/// The integer and fp32 pipes. One cycle after such an instruction, its registers may be rewritten
/// (NVIDIA's sm_90 hazard tables, as extracted by the denvdis project). In NVIDIA's libraries for
/// sm_75 to sm_120, none of them sets a scoreboard.
constexpr auto fixed_latency_families = std::to_array<std::string_view>(
    {"BMSK",  "CS2R",  "F2FP",  "FADD", "FFMA",  "FMNMX",     "FMNMX3", "FMUL",
     "FSEL",  "FSET",  "FSETP", "I2FP", "IABS",  "IADD",      "IADD3",  "IMAD",
     "IMNMX", "ISETP", "LEA",   "LOP3", "MOV",   "P2R",       "PLOP3",  "PRMT",
     "R2P",   "SEL",   "SGXT",  "SHF",  "VIADD", "VIADDMNMX", "VIMNMX", "VIMNMX3"});

}  // namespace

std::string text_of(const Instruction& instruction) {
  std::string text;
  if (instruction.guarded()) {
    const auto guard = instruction.word.get(field::guard);
    const bool uniform =
        !instruction.reads.predicate[guard % 8] && instruction.reads.uniform_predicate[guard % 8];
    text = fmt::format("@{}{}P{} ", guard >= 8 ? "!" : "", uniform ? "U" : "",
                       guard % 8 == always_true ? "T" : std::to_string(guard % 8));
  }
  text += instruction.mnemonic;
  return instruction.operands.empty() ? text : text + ' ' + instruction.operands;
}

Operation classify(std::string_view mnemonic) {
  for (const auto& [words, operation] : operations) {
    if (mnemonic.starts_with(words) &&
        (mnemonic.size() == words.size() || mnemonic[words.size()] == '.')) {
      return operation;
    }
  }
  return other;
}

bool has_short_fixed_latency(const Instruction& instruction) {
  return !instruction.word.scoreboard(field::write_scoreboard) &&
         !instruction.word.scoreboard(field::read_scoreboard) &&
         std::ranges::count(fixed_latency_families, instruction.family()) != 0;
}

bool closes_tensor_group(const Instruction& instruction) {
  return instruction.operation == async_mma && instruction.operands.ends_with("gsb0");
}

std::uint32_t last_number(const Instruction& instruction) {
  const std::string& text = instruction.operands;
  const std::size_t start = text.rfind("0x");
  std::uint32_t number = 0;
  if (start != std::string::npos) {
    std::from_chars(text.data() + start + 2, text.data() + text.size(), number, 16);
  }
  return number;
}

}  // namespace tuner::tracer::nvidia
