#include "tracer/isa/nvidia/code_offsets.hpp"

#include <algorithm>
#include <array>

namespace tuner::tracer {
namespace {

// Offsets count 4-byte units from the next instruction.
constexpr std::int64_t units_in_instruction = 4;
constexpr Field branch_low{16, 8};
constexpr Field branch_high{34, 48};
constexpr Field convergence_offset{34, 30};  // BSSY keeps its barrier where others keep branch_low.
constexpr std::uint64_t move_immediate_opcode = 0x802;

}  // namespace

bool holds_code_offset(const Instruction& instruction) {
  using enum Operation;
  constexpr std::array holders{branch, call, return_from_call, convergence_setup, collective_begin};
  return std::ranges::count(holders, instruction.operation) != 0;
}

std::optional<std::size_t> target_index(const Code& code, std::size_t at) {
  const Word word = code[at].word;
  const std::int64_t units =
      code[at].operation == Operation::convergence_setup
          ? word.get_signed(convergence_offset)
          : word.get_signed(branch_high) * 256 + static_cast<std::int64_t>(word.get(branch_low));
  const std::size_t target = at + 1 + static_cast<std::size_t>(units / units_in_instruction);
  if (units % units_in_instruction != 0 || target >= code.size()) return std::nullopt;
  return target;
}

Word retargeted(const Instruction& instruction, std::size_t at, std::size_t target) {
  const std::uint64_t units = (target - at - 1) * units_in_instruction;
  if (instruction.operation == Operation::convergence_setup) {
    return instruction.word.with(convergence_offset, units);
  }
  return instruction.word.with(branch_low, units).with(branch_high, units >> 8);
}

std::optional<std::size_t> find_return_address(const Code& code, std::size_t call) {
  const auto callee = target_index(code, call);
  if (!callee) return std::nullopt;
  // The value alone could be a coincidence, so the callee must also need the register.
  const RegisterSet& needed = code[*callee].live_for_decoder;
  for (std::size_t at = call; at-- > 0;) {
    if (code[at].operation == Operation::call) break;
    const Word word = code[at].word;
    if (word.get(field::opcode) == move_immediate_opcode &&
        word.get(field::immediate) == (call + 1) * instruction_bytes &&
        needed[word.get(field::destination)]) {
      return at;
    }
  }
  return std::nullopt;
}

}  // namespace tuner::tracer
