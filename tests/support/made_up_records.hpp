// Records as probes would write them, for a kernel that does not exist.
#pragma once

#include <cstdint>
#include <vector>

#include "tracer/records/record_reader.hpp"

namespace tuner::test {

using Ring = std::vector<std::uint32_t>;

constexpr std::uint32_t entry_tag = 1;
constexpr std::uint32_t consumer_tag = 2;
constexpr std::uint32_t producer_tag = 3;
constexpr std::uint32_t exit_tag = 4;

/// From the entry, a consumer loops over sites 1, 2 and 3, and may pass site 2 by. A producer loops
/// over 4 and 5. Both exit at 6.
tracer::ProbeTable two_roles();

/// A turn takes 1,000 cycles and as many nanoseconds; its stamps are 1, 101 and 301 cycles in.
Ring ring_of(std::uint32_t tag, std::uint32_t turns, std::uint32_t clock, std::uint32_t sm = 0,
             std::uint32_t ns = 0, std::uint32_t slots = 16);

/// The memory holds `words` from address 0.
tracer::RecordSource source_of(const Ring& words, std::uint32_t sm_count = 1);

tracer::Trace summarise(const std::vector<Ring>& warps, std::uint32_t warps_per_block = 1,
                        std::uint32_t sm_count = 1);

}  // namespace tuner::test
