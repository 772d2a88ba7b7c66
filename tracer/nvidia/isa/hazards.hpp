// What must come between two instructions, where at least one is a probe's.
#pragma once

#include <cstdint>

#include "tracer/nvidia/isa/architecture.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// From the first one's issue to the second's; 0 if a scoreboard or nothing ties them.
std::uint32_t cycles_needed(const Instruction& first, const Instruction& second,
                            const Latencies& latency);

/// What a probe's instruction uses after it has issued, if anything. A scoreboard must guard that.
enum class LateUse : std::uint8_t { none, reads, writes };
LateUse late_use(const Instruction& probe, const Architecture& chip);

bool overlap(const Registers& first, const Registers& second);

}  // namespace tuner::tracer::nvidia
