#include "tracer/nvidia/isa/code_offsets.hpp"

#include <algorithm>

namespace tuner::tracer::nvidia {
namespace {

/// The encoding of a signed offset from the next instruction, checked against ptxas's output.
struct OffsetForm {
  Field low;  ///< Has width 0 if the offset is a single field.
  Field high;
  std::int64_t units_in_instruction;
};

constexpr OffsetForm volta_branch{{0, 0}, {34, 48}, 4};
constexpr OffsetForm hopper_branch{{16, 8}, {34, 48}, 4};
constexpr OffsetForm convergence_point{{0, 0}, {34, 30}, 4};  // Bits 16 to 19 hold the barrier.
constexpr OffsetForm own_address{{0, 0}, {24, 58}, 16};

constexpr std::uint32_t hopper = 90;
constexpr std::uint64_t direct_call_opcode = 0x944;
constexpr Field uniform_operand{91, 1};

bool reads_own_address(const Instruction& instruction) {
  return instruction.family() == "LEPC" || instruction.family() == "ULEPC";
}

const OffsetForm& form_of(const Instruction& instruction) {
  if (instruction.operation == Operation::convergence_setup) return convergence_point;
  if (reads_own_address(instruction)) return own_address;
  return instruction.sm_version < hopper ? volta_branch : hopper_branch;
}

/// Besides its guard, a jump can take a predicate as an operand, or depend on the warp's
/// divergence: `BRA.U !UP0, target` and `BRA.DIV target`.
bool is_conditional(const Instruction& instruction) {
  const std::string& operands = instruction.operands;
  return instruction.guarded() || operands.starts_with('!') || operands.starts_with('P') ||
         operands.starts_with("UP") ||
         (instruction.family() == "BRA" && instruction.mnemonic != "BRA");
}

}  // namespace

bool holds_code_offset(const Instruction& instruction) {
  switch (instruction.operation) {
    case Operation::branch:
    case Operation::convergence_setup:
    case Operation::collective_begin:
      return true;
    case Operation::call:
    case Operation::return_from_call:
      return instruction.mnemonic.find(".REL") != std::string::npos;
    default:
      return instruction.sm_version >= hopper && reads_own_address(instruction);
  }
}

bool is_indirect(const Instruction& instruction) {
  if (!holds_code_offset(instruction)) return false;
  if (instruction.family() != "CALL") {
    return instruction.family() == "RET" || instruction.family().starts_with("BRX");
  }
  return instruction.word.get(field::opcode) != direct_call_opcode ||
         instruction.word.get(uniform_operand) != 0;
}

std::optional<std::size_t> target_index(const Code& code, std::size_t at) {
  const OffsetForm& form = form_of(code[at]);
  const Word word = code[at].word;
  const std::int64_t units = word.get_signed(form.high) * (std::int64_t{1} << form.low.width) +
                             static_cast<std::int64_t>(word.get(form.low));
  const std::size_t target = at + 1 + static_cast<std::size_t>(units / form.units_in_instruction);
  if (units % form.units_in_instruction != 0 || target >= code.size()) return std::nullopt;
  return target;
}

Word retargeted(const Instruction& instruction, std::size_t at, std::size_t target) {
  const OffsetForm& form = form_of(instruction);
  const std::uint64_t units =
      (target - at - 1) * static_cast<std::uint64_t>(form.units_in_instruction);
  return instruction.word.with(form.low, units).with(form.high, units >> form.low.width);
}

bool is_call_tied_to_lepc(const Code& code, std::size_t at) {
  return at > 0 && at < code.size() && code[at].sm_version < hopper &&
         code[at].mnemonic.starts_with("CALL.REL") && !is_indirect(code[at]) &&
         code[at - 1].mnemonic == "LEPC";
}

bool can_fall_through(const Code& code, std::size_t at) {
  // A trap or a call that never returns can be a function's last instruction.
  if (at + 1 >= code.size() || code[at + 1].starts_function) return false;
  const Operation operation = code[at].operation;
  const bool leaves = operation == Operation::branch || operation == Operation::exit ||
                      operation == Operation::return_from_call;
  return !leaves || is_conditional(code[at]);
}

std::vector<std::size_t> jump_targets(const Code& code, std::size_t at) {
  if (code[at].operation != Operation::branch) return {};
  if (!is_indirect(code[at])) {
    const auto target = target_index(code, at);
    return target ? std::vector{*target} : std::vector<std::size_t>();
  }
  std::vector<std::size_t> targets = code[at].targets;
  std::ranges::sort(targets);
  targets.erase(std::ranges::unique(targets).begin(), targets.end());
  return targets;
}

std::vector<std::size_t> next_instructions(const Code& code, std::size_t at) {
  std::vector<std::size_t> next = jump_targets(code, at);
  if (can_fall_through(code, at)) next.insert(next.begin(), at + 1);
  return next;
}

}  // namespace tuner::tracer::nvidia
