// The instructions that arrive at a barrier, and the barrier that an instruction names.
#pragma once

#include "tracer/model/phase.hpp"
#include "tracer/nvidia/analysis/lowest_values.hpp"

namespace tuner::tracer::nvidia {

bool arrives(const Instruction& instruction);

/// Whether the arrival's barrier also waits for an asynchronous copy.
bool announces_copy(const Instruction& arrival);

/// `code[at]` is an arrival or a wait.
Barrier barrier_of(const Code& code, LowestValues& values, std::size_t at);

}  // namespace tuner::tracer::nvidia
