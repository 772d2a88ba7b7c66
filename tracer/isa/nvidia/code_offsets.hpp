// The instructions that hold a code offset, in the encodings of sm_90.
#pragma once

#include <cstdint>
#include <optional>

#include "tracer/isa/nvidia/instruction.hpp"

namespace tuner::tracer {

bool holds_code_offset(const Instruction& instruction);

/// The instruction that `code[at]` names; nothing if that lies outside the code. A RET names the
/// first, as the base to which it adds its register.
std::optional<std::size_t> target_index(const Code& code, std::size_t at);

/// The same instruction, standing at index `at` and naming index `target`.
Word retargeted(const Instruction& instruction, std::size_t at, std::size_t target);

/// A CALL saves no return address: a MOV of a plain number before it does. Returns that MOV's
/// index.
std::optional<std::size_t> find_return_address(const Code& code, std::size_t call);

}  // namespace tuner::tracer
