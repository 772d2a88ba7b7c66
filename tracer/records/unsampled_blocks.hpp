// Extends the records of a sample of blocks to the whole launch.
#pragma once

#include <span>

#include "tracer/model/block_sample.hpp"
#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Expects the sampled blocks in `block_times`, sorted and with raw timer values. Adds the blocks
/// of `records`, scales the sample's totals to all blocks, and sets `block_sample`.
void add_unsampled_blocks(Trace& trace, const BlockSample& sample,
                          std::span<const BlockRecord> records, std::uint32_t tick_ns);

/// The blocks' lives are only a rough measure of their work. Where the trace's metrics have counted
/// all MMAs, this scales the sample's totals again, so that their flops agree.
void fit_sample_to_counts(Trace& trace);

}  // namespace tuner::tracer
