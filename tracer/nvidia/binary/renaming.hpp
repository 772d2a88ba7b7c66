// Gives a kernel another name, so that a tool which filters by name can tell a copy from it.
#pragma once

#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::tracer::nvidia {

/// It differs in its first letter, and is as long, so that no table has to move.
std::string name_of_copy(std::string kernel);

/// Returns the cubin with the kernel's symbol and sections under `name_of_copy`.
Bytes with_name_of_copy(const Cubin& cubin, const std::string& kernel);

}  // namespace tuner::tracer::nvidia
