// Probes read the rings' place from constant memory, so that one compilation serves every launch.
#pragma once

#include <cstdint>
#include <string_view>

#include "tracer/model/records.hpp"
#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::tracer::nvidia::ptx {

/// The `$` marks it as the compiler's own, so a twin does not look for it in the original.
constexpr std::string_view ring_constants_name = "$tuner_rings";

struct RingConstants {
  std::uint64_t address = 0;
  std::uint32_t rings = 0;
  std::uint32_t ring_bytes = 0;
  std::uint32_t slot_bits = 0;  ///< Those of an address that number the slot in its ring.
  std::uint32_t padding = 0;
};

/// A copy whose probes write to these rings. Throws InputError if it has no such constants.
Bytes with_rings(const Cubin& cubin, const RingLayout& rings);

}  // namespace tuner::tracer::nvidia::ptx
