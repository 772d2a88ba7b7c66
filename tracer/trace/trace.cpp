#include "tracer/trace/trace.hpp"

#include "platform/json.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PhaseTimes, name, kind, from_offset, to_offset, count,
                                   total_cycles, median_cycles, p95_cycles, max_cycles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RoleTimes, name, warps, total_cycles, phases)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WarpSample, warp, role, offsets, cycles)

TUNER_VERSIONED_JSON(Trace, "trace", 1, kernel, binary_sha256, blocks, sites, records, lost_records,
                     unmatched_stamps, roles, idle_sm_share, first_block, preserved_percent,
                     registers_added, output_identical, overhead_percent, microseconds)

}  // namespace tuner::tracer
