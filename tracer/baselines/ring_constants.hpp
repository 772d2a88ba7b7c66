// Probes read the ring layout from constant memory, so that one compilation serves every launch.
#pragma once

#include <cstdint>
#include <string_view>

#include "tracer/model/records.hpp"
#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::tracer::nvidia::ptx {

/// The `$` marks it as compiler data, so a probed function does not look for it in the original.
constexpr std::string_view ring_constants_name = "$tuner_rings";

struct RingConstants {
  std::uint64_t address = 0;
  std::uint32_t rings = 0;
  std::uint32_t ring_bytes = 0;
  std::uint32_t slot_bits = 0;  ///< A mask of the address bits that select a slot in a ring.
  std::uint32_t padding = 0;
};

/// Returns a copy whose probes write to `rings`. Throws InputError if the constants are missing.
Bytes with_rings(const Cubin& cubin, const RingLayout& rings);

}  // namespace tuner::tracer::nvidia::ptx
