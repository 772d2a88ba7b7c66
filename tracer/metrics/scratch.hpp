// The layout of the GPU memory that counting probes write, and that removed loads read.
#pragma once

#include <cstdint>

namespace tuner::tracer::scratch {

constexpr std::uint32_t mebibyte = 1U << 20;

/// Each word here holds `filler_word`. It is a small normal number as fp64, fp32 and bf16, and 1 as
/// fp16, so it leads no division onto its slow path.
constexpr std::uint32_t filler_offset_bytes = 0;
constexpr std::uint32_t filler_bytes = 4096;
constexpr std::uint32_t filler_word = 0x3c003c00;

constexpr std::uint32_t counters_offset_bytes = mebibyte;
constexpr std::uint32_t most_counter_bytes = 62 * mebibyte;

/// A map has a byte for each 32-byte sector, which a probe sets to a value other than 0. Addresses
/// wrap around, so a map that is nearly full gives too low a count.
struct SectorMap {
  std::uint32_t offset_bytes = 0;
  std::uint32_t bytes = 0;  ///< A power of 2.
};

constexpr SectorMap atomic_map{64 * mebibyte, 16 * mebibyte};
constexpr SectorMap read_map{80 * mebibyte, 128 * mebibyte};
constexpr SectorMap written_map{208 * mebibyte, 128 * mebibyte};

constexpr std::uint32_t total_bytes = written_map.offset_bytes + written_map.bytes;

}  // namespace tuner::tracer::scratch
