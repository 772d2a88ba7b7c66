// How the rings and their rows travel in both protocols.
#pragma once

#include "platform/json.hpp"
#include "tracer/records/record_reader.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchShape, grid, block, lanes, cluster_blocks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BlockSample, rate, end_position, last_block, watched_blocks,
                                   records_address)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RingLayout, shape, rings, ring_bytes, address, sms, blocks_on_sm,
                                   sample)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rows, address, pitch_bytes, row_bytes, count)

}  // namespace tuner::tracer
