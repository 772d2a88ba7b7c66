#include "tracer/nvidia/experiments/description.hpp"

#include <algorithm>

#include "platform/text.hpp"
#include "tracer/nvidia/analysis/called_functions.hpp"
#include "tracer/nvidia/analysis/sass_flow.hpp"
#include "tracer/nvidia/experiments/kinds.hpp"
#include "tracer/nvidia/experiments/steering.hpp"
#include "tracer/nvidia/isa/architecture.hpp"
#include "tracer/nvidia/isa/mma.hpp"

namespace tuner::tracer::nvidia {
namespace {

using Rows = std::vector<InstructionCounts>;

/// The instructions that ptxas derives from a division's first one, and how many in a row.
struct Expansion {
  std::string_view families;
  std::uint32_t depth = 0;
};

bool calls_division(const Instruction& instruction) {
  return instruction.operation == Operation::call &&
         std::ranges::any_of(std::array{"_div_", "_rem_", "_rcp_"}, [&](const char* word) {
           return instruction.operands.find(word) != std::string::npos;
         });
}

/// An exact division is told from a fast reciprocal by the call to its slow path that follows.
bool has_slow_path(const Code& code, std::size_t at) {
  constexpr std::size_t reach = 48;
  const auto next = std::span(code).subspan(at);
  return std::ranges::any_of(next.first(std::min(reach, next.size())), calls_division);
}

bool starts_integer_division(const Instruction& instruction) {
  return instruction.family() == "I2F" && instruction.mnemonic.ends_with(".RP");
}

std::optional<Expansion> division_from(const Code& code, std::size_t at, bool divides_integers) {
  const Instruction& instruction = code[at];
  if (instruction.mnemonic.starts_with("MUFU.RCP") && has_slow_path(code, at)) {
    return instruction.mnemonic.ends_with("64H") ? Expansion{"DFMA DMUL", 8} : Expansion{"FFMA", 5};
  }
  if (starts_integer_division(instruction)) return Expansion{"MUFU VIADD IADD3 F2I IMAD", 6};
  // A division by a constant multiplies by an immediate, and is cheap.
  if (divides_integers && instruction.mnemonic == "IMAD.HI.U32" &&
      instruction.operands.find("0x") == std::string::npos) {
    return Expansion{"IMAD ISETP IADD3 VIADD LOP3", 7};
  }
  return std::nullopt;
}

void mark_expansion(const Code& code, std::size_t first, const Expansion& expansion, Rows& rows) {
  const std::vector<std::string_view> families = split(expansion.families, " ");
  std::vector<Registers> results(expansion.depth);  // By their distance from `first`.
  results.front() = code[first].writes;
  rows[first].in_division = true;
  for (std::size_t at = first + 1;
       at < code.size() && rows[at].block_offset == rows[first].block_offset; ++at) {
    const Instruction& instruction = code[at];
    std::size_t depth = results.size();
    while (depth > 0 && (results[depth - 1].general & instruction.reads.general).none() &&
           (results[depth - 1].predicate & instruction.reads.predicate).none()) {
      --depth;
    }
    for (Registers& result : results) {
      result.general &= ~instruction.writes.general;
      result.predicate &= ~instruction.writes.predicate;
    }
    if (depth == 0 || std::ranges::count(families, instruction.family()) == 0) continue;
    rows[at].in_division = true;
    if (depth < results.size()) results[depth] |= instruction.writes;
  }
}

void mark_divisions(const Code& code, Rows& rows) {
  const bool divides_integers = std::ranges::any_of(code, starts_integer_division);
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at].family() == "FCHK" || calls_division(code[at])) rows[at].in_division = true;
    if (const auto expansion = division_from(code, at, divides_integers)) {
      mark_expansion(code, at, *expansion, rows);
    }
  }
}

/// Loads that are issued before any of them is awaited share one trip to memory.
void mark_waits_for_loads(const Code& code, Rows& rows) {
  std::uint64_t pending = 0;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const Word word = code[at].word;
    if ((word.get(field::wait_mask) & pending) != 0) {
      rows[at].awaits_load = true;
      pending = 0;
    }
    const auto scoreboard = word.scoreboard(field::write_scoreboard);
    if (scoreboard && rows[at].kind == InstructionKind::global_load) pending |= 1U << *scoreboard;
  }
}

}  // namespace

ControlFlow counted_flow(const Code& code) {
  std::vector<std::size_t> entries;
  for (const Instruction& instruction : code) {
    if (calls_user_function(instruction)) entries.push_back(instruction.targets.front());
  }
  return flow_entering(code, calls_to_enter(code, entries));
}

Rows describe_instructions(const Code& code, const ControlFlow& flow) {
  const std::vector<bool> steers = find_steering(code, flow);
  Rows rows;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const Instruction& instruction = code[at];
    const auto offset = static_cast<std::uint32_t>(at * instruction_bytes);
    const bool continues = at > 0 && flow.continues_basic_block(at - 1) &&
                           !code[at - 1].reconverges() && code[at - 1].operation != Operation::exit;
    const MmaCost mma = mma_cost(instruction);
    const double dense_rate = find_architecture(instruction.sm_version)->tensor_flops_per_cycle;
    rows.push_back(
        {.offset = offset,
         .opcode = instruction.mnemonic,
         .kind = kind_of(instruction),
         .block_offset = continues ? rows.back().block_offset : offset,
         .stall_cycles = static_cast<std::uint32_t>(instruction.word.get(field::stall_cycles)),
         .lane_bytes = lane_bytes_of(instruction),
         .mma_flops = static_cast<std::uint32_t>(mma.flops),
         .mma_dense_flops = static_cast<std::uint32_t>(mma.cycles * dense_rate),
         .steers = steers[at]});
  }
  mark_divisions(code, rows);
  mark_waits_for_loads(code, rows);
  return rows;
}

}  // namespace tuner::tracer::nvidia
