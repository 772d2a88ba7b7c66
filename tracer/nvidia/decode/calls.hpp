// nvdisasm does not show what a call reads, and shows only a part of what it writes.
#pragma once

#include <cstdint>

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// Gives each call its `targets` and its callees' reads and writes, and makes a branch of each CALL
/// that names no function. `uniform_outside` is what the cubin's other sections may use when
/// called.
void describe_calls(Code& code, std::uint32_t register_count, const RegisterSet& uniform_outside);

}  // namespace tuner::tracer::nvidia
