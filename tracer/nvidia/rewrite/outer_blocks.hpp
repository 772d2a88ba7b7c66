// Makes all blocks of a launch exit at once, apart from the first and the last with their clusters.
// Those do their usual share of the work, so a slow checker of shared memory can follow them.
#pragma once

#include <optional>

#include "tracer/model/records.hpp"
#include "tracer/nvidia/binary/cubin.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// Returns nullopt if the blocks may wait for each other or share a queue of work, or if the code
/// cannot be moved.
std::optional<Bytes> keep_outer_blocks(const Cubin& cubin, const Kernel& kernel, const Code& code,
                                       const LaunchShape& shape);

}  // namespace tuner::tracer::nvidia
