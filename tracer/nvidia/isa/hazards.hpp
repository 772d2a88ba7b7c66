// The hazards between two instructions, at least one of which belongs to a probe.
#pragma once

#include <cstdint>

#include "tracer/nvidia/isa/architecture.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// The cycles needed between the two issues; 0 if they are independent or a scoreboard orders them.
std::uint32_t cycles_needed(const Instruction& first, const Instruction& second,
                            const Latencies& latency);

/// Whether a probe instruction accesses registers after issue, and so needs a scoreboard.
enum class LateUse : std::uint8_t { none, reads, writes };
LateUse late_use(const Instruction& probe, const Architecture& chip);

bool overlap(const Registers& first, const Registers& second);

}  // namespace tuner::tracer::nvidia
