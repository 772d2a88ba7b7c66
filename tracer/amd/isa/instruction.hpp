#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner::tracer::amd {

/// Bit indices in `Registers`. The SGPRs come first, from 0.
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

/// Returns a name such as "s4", "v0" or "scc".
std::string register_name(std::uint32_t place);

/// Returns the bit indices of an operand such as "s[4:5]", "v1" or "exec". A number, "off" and
/// "null" have none.
std::vector<std::uint32_t> registers_in(std::string_view operand);

/// What an instruction does, as far as the analyses care.
enum class Operation : std::uint8_t {
  other,
  jump,
  conditional_jump,
  jump_to_register,
  call,
  unknown_jump,
  exit,  ///< Includes MSG_DEALLOC_VGPRS, which comes just before `s_endpgm`.
  barrier_wait,
  memory_wait,  ///< A wait for vector memory.
  local_wait,   ///< A wait only for LDS or scalar loads.
  mma,
  global_load,
  global_store,  ///< Includes atomics.
  exponential,
};

struct Instruction {
  std::uint32_t offset = 0;  ///< From the kernel's start.
  Bytes bytes;
  std::string mnemonic;
  std::vector<std::string> operands;
  std::string modifiers;  ///< The text after the operands: "offset:16 glc", or wait counters.
  std::string text;
  Operation operation = Operation::other;
  Registers reads;
  Registers writes;
  /// The instruction indexes registers at run time, or calls code that is not analysed.
  bool hides_registers = false;

  std::uint32_t end() const { return offset + static_cast<std::uint32_t>(bytes.size()); }
  std::uint32_t word(std::size_t index) const;
  bool is_short_jump() const {
    return operation == Operation::jump || operation == Operation::conditional_jump;
  }
  /// The result is valid only for a short jump.
  std::int64_t target_offset() const {
    return end() + 4 * std::int64_t{static_cast<std::int16_t>(word(0))};
  }
  /// Returns the number after "name:" in the modifiers, or 0 if there is none.
  std::int64_t modifier(std::string_view name) const;
  /// Whether the instruction can read inactive lanes.
  bool crosses_lanes() const;
};

using Code = std::vector<Instruction>;

/// Returns the index of the instruction that starts at `offset`, if one does.
std::optional<std::size_t> index_at(const Code& code, std::int64_t offset);

/// Throws an InputError that quotes the instruction.
[[noreturn]] void throw_at(const Instruction& instruction, const std::string& problem);

/// Parses an instruction's text, and corrects the register sets that LLVM reports for it.
Instruction make_instruction(std::string_view text, Registers reads, Registers writes);

}  // namespace tuner::tracer::amd
