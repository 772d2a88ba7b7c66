// Reads and rewrites the PC-relative offsets in instructions, from sm_70 to sm_120.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

bool holds_code_offset(const Instruction& instruction);

/// Whether this is a BRX, RET.REL or CALL.REL that adds a register to its encoded target. ptxas
/// encodes the section's start as that target, so the register holds an offset into the section.
bool is_indirect(const Instruction& instruction);

/// The index of the encoded target of `code[at]`, or nullopt if the target lies outside the code.
std::optional<std::size_t> target_index(const Code& code, std::size_t at);

/// Re-encodes the instruction so that, placed at index `at`, it refers to index `target`.
Word retargeted(const Instruction& instruction, std::size_t at, std::size_t target);

/// The hand-scheduled kernels of cuBLAS and cuDNN before sm_90 call with `LEPC R64; CALL.REL f`,
/// and return with `RET.ABS R64 0x20`. All callers share that RET, so nothing may be inserted
/// between the LEPC and the CALL.
bool is_call_tied_to_lepc(const Code& code, std::size_t at);

bool can_fall_through(const Code& code, std::size_t at);

/// Where a branch may go. Empty for any other instruction, and for a branch out of the code.
std::vector<std::size_t> jump_targets(const Code& code, std::size_t at);

/// The successors of `code[at]`: the fall-through first, then any branch targets. A call only falls
/// through, and an unconditional return has no successor.
std::vector<std::size_t> next_instructions(const Code& code, std::size_t at);

}  // namespace tuner::tracer::nvidia
