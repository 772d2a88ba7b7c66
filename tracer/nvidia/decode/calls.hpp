// nvdisasm does not show what a call reads, and shows only a part of what it writes.
#pragma once

#include <cstdint>

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// Fills in each call's `targets` and its callees' reads and writes. A CALL whose target is not a
/// function becomes a branch. `uniform_outside` holds the uniform registers that callees in other
/// sections may use.
void describe_calls(Code& code, std::uint32_t register_count, const RegisterSet& uniform_outside);

}  // namespace tuner::tracer::nvidia
