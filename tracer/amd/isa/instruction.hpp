#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner::tracer::amd {

/// Places in a set of registers. The SGPRs come first, from 0.
namespace place {
constexpr std::uint32_t scalars_end = 106;
constexpr std::uint32_t vcc = 106;  ///< Two words, as is `exec`.
constexpr std::uint32_t trap = 108;
constexpr std::uint32_t m0 = 124;
constexpr std::uint32_t exec = 126;
constexpr std::uint32_t scc = 128;
constexpr std::uint32_t vectors = 256;
constexpr std::uint32_t accumulators = 512;
constexpr std::uint32_t end = 768;
}  // namespace place

using Registers = std::bitset<place::end>;

inline Registers registers_from(std::uint32_t first, std::uint32_t count) {
  return Registers().set() >> (place::end - count) << first;
}

/// "s4", "v0", "scc".
std::string register_name(std::uint32_t place);

/// The places of an operand such as "s[4:5]", "v1" or "exec". None for a number, "off" or "null".
std::vector<std::uint32_t> registers_in(std::string_view operand);

/// What an instruction does, as far as the analyses care.
enum class Operation : std::uint8_t {
  other,
  jump,
  conditional_jump,
  jump_to_register,
  call,
  unknown_jump,
  exit,  ///< Also the message that gives up the registers just before it.
  barrier_wait,
  memory_wait,  ///< For vector memory.
  local_wait,   ///< Only for LDS or constants.
  mma,
  global_load,
  global_store,  ///< Atomics too.
  exponential,
};

struct Instruction {
  std::uint32_t offset = 0;  ///< From the kernel's start.
  Bytes bytes;
  std::string mnemonic;
  std::vector<std::string> operands;
  std::string modifiers;  ///< All behind the operands: "offset:16 glc", or a wait's counters.
  std::string text;
  Operation operation = Operation::other;
  Registers reads;
  Registers writes;
  /// It chooses registers at run time, or calls code that is not in sight.
  bool hides_registers = false;

  std::uint32_t end() const { return offset + static_cast<std::uint32_t>(bytes.size()); }
  std::uint32_t word(std::size_t index) const;
  bool is_short_jump() const {
    return operation == Operation::jump || operation == Operation::conditional_jump;
  }
  /// Of a short jump.
  std::int64_t target_offset() const {
    return end() + 4 * std::int64_t{static_cast<std::int16_t>(word(0))};
  }
  /// The number behind "name:" among the modifiers, or else 0.
  std::int64_t modifier(std::string_view name) const;
  /// It can read lanes that are not active.
  bool crosses_lanes() const;
};

using Code = std::vector<Instruction>;

/// The instruction that starts there, if one does.
std::optional<std::size_t> index_at(const Code& code, std::int64_t offset);

/// Throws an InputError that quotes the instruction.
[[noreturn]] void blame(const Instruction& instruction, const std::string& problem);

/// From an instruction's text and what LLVM says that it reads and writes, which this corrects.
Instruction make_instruction(std::string_view text, Registers reads, Registers writes);

}  // namespace tuner::tracer::amd
