// A sampled kernel has two bodies, and each block chooses one at its entry. The sampled blocks run
// the body with all probes. The others only store their entry time, exit time and SM.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tuner::tracer {

/// What an unsampled block stores. Each of its warps overwrites it, so the last to exit remains.
struct BlockRecord {
  std::uint32_t exit_time = 0;  ///< The global timer's low word.
  std::uint32_t entry_time = 0;
  std::uint32_t sm = 0;
  std::uint32_t unused = 0;  ///< It holds anything.

  bool is_written() const { return exit_time != 0 || entry_time != 0; }
};

/// The probes compute `is_spread` and `ring_row` in the same way.
struct BlockSample {
  static constexpr std::uint32_t watched_sm = 0;

  /// The sampled share of the positions before `end_position`, times 2^32.
  std::uint32_t rate = 0;
  std::uint32_t end_position = 0;  ///< Neither it nor any later one is in the spread.
  /// A block's position is its index or, if this is not 0, its distance from this block.
  std::uint32_t last_block = 0;
  /// The blocks before this one are also sampled if they run on `watched_sm`.
  std::uint32_t watched_blocks = 0;
  std::uint64_t records_address = 0;  ///< Of one `BlockRecord` for each block.

  std::uint32_t position(std::uint32_t block) const {
    return last_block > 0 ? last_block - block : block;
  }

  /// The product wraps around once in each run of 2^32 / `rate` positions.
  bool is_spread(std::uint32_t block) const {
    return std::min(position(block), end_position) * rate < rate;
  }

  /// Each block that can be sampled has a row of its own, with a ring for each of its warps.
  std::uint32_t ring_row(std::uint32_t block) const { return row_at(position(block)); }
  std::uint32_t rows() const { return row_at(std::max(end_position, watched_blocks)) + 1; }

 private:
  std::uint32_t row_at(std::uint32_t position) const {
    return std::min(position, watched_blocks) +
           static_cast<std::uint32_t>(std::uint64_t{position} * rate >> 32);
  }
};

}  // namespace tuner::tracer
