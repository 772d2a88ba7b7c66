// How a launch performed on each GPC, and which losses the chip causes and not the code.
#pragma once

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

struct GpcUse {
  SmGroup place;
  std::uint32_t sms_used = 0;
  std::uint64_t blocks = 0;
  std::uint64_t end_ns = 0;  ///< When its last block ended.
  /// Its time per step, relative to the chip's mean. Only pipeline probes measure work.
  std::optional<double> slowness{};
};

struct ChipUse {
  std::vector<GpcUse> groups;  ///< In the order of `Chip::groups`.
  /// The GPC of the SM that ended last, if that SM had an average amount of work and its whole GPC
  /// is slow.
  std::optional<std::size_t> straggling_gpc{};
  /// SMs left without a block, despite enough blocks, because no further cluster fit in their GPC.
  std::uint32_t sms_lost_to_clusters = 0;
};

/// Returns nothing unless the trace includes the chip's map.
std::optional<ChipUse> find_chip_use(const Trace& trace);

}  // namespace tuner::tracer
