// What `--value` recorded.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace tuner::tracer {

/// One kept warp's passes through the site, in order.
struct WarpValues {
  std::uint32_t block = 0;
  std::uint32_t warp = 0;
  std::vector<std::uint32_t> cycles{};  ///< Since the warp's entry.
  std::vector<std::int32_t> values{};
};

/// One register at one site. The totals cover the blocks that recorded, and are not scaled.
struct RegisterValues {
  std::uint32_t offset = 0;
  std::string name;
  std::uint64_t passes = 0;
  std::int32_t lowest = std::numeric_limits<std::int32_t>::max();
  std::int32_t highest = std::numeric_limits<std::int32_t>::min();
  std::vector<WarpValues> warps{};
};

}  // namespace tuner::tracer
