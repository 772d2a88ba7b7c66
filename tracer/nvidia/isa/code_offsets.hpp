// The instructions that name another by its distance, from sm_70 to sm_120.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

bool holds_code_offset(const Instruction& instruction);

/// A BRX, RET.REL or CALL.REL that adds a register to the instruction it names. ptxas has them name
/// the first, so that the register holds an offset into the section.
bool is_indirect(const Instruction& instruction);

/// The instruction that `code[at]` names; nothing if that lies outside the code.
std::optional<std::size_t> target_index(const Code& code, std::size_t at);

/// The same instruction, standing at index `at` and naming index `target`.
Word retargeted(const Instruction& instruction, std::size_t at, std::size_t target);

/// The hand-scheduled kernels of cuBLAS and cuDNN before sm_90 call with `LEPC R64; CALL.REL f`,
/// and return with `RET.ABS R64 0x20`. All callers share that RET, so nothing may part the pair.
bool is_call_tied_to_lepc(const Code& code, std::size_t at);

bool can_fall_through(const Code& code, std::size_t at);

/// Where a branch may go. Empty for any other instruction, and for a branch out of the code.
std::vector<std::size_t> jump_targets(const Code& code, std::size_t at);

/// The next instruction, if control can get there, and then any branch's targets. A call is one
/// step, and nothing follows a return.
std::vector<std::size_t> next_instructions(const Code& code, std::size_t at);

}  // namespace tuner::tracer::nvidia
