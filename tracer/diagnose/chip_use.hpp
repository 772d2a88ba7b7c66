// How a launch fared on each group of SMs, and what of that is the chip's doing.
#pragma once

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

struct GroupUse {
  SmGroup place;
  std::uint32_t sms_used = 0;
  std::uint64_t blocks = 0;
  std::uint64_t end_ns = 0;  ///< Of its last block.
  /// Its time for a step, over that of the whole chip. Only pipeline probes measure work.
  std::optional<double> slowness{};
};

struct ChipUse {
  std::vector<GroupUse> groups;  ///< Those of the chip, in its order.
  /// The group of the SM that ended last, if that SM had the same work as others, and is slow as
  /// its whole group is.
  std::optional<std::size_t> straggling_group{};
  /// SMs that got no block though there were enough, since no whole cluster fits beside the others.
  std::uint32_t sms_lost_to_clusters = 0;
};

/// Nothing unless the trace has its chip's map.
std::optional<ChipUse> find_chip_use(const Trace& trace);

}  // namespace tuner::tracer
