// How an instruction reaches global memory, in terms that hold for any vendor.
#pragma once

#include <array>
#include <cstdint>

#include "platform/enum_names.hpp"

namespace tuner::tracer {

enum class Direction : std::uint8_t { load, store, atomic };

constexpr auto names(Direction /*tag*/) { return std::array{"load", "store", "atomic"}; }

struct AccessShape {
  enum class Form : std::uint8_t {
    lanes,   ///< A lane's address is its per-lane part + the per-warp part + the offset.
    buffer,  ///< Like `lanes`, but the per-warp part is a 48-bit base address and an offset.
    bulk,    ///< The per-warp words hold an address, and a length in units of 16 bytes.
    tensor,  ///< The per-warp words hold a tensor map's address, and coordinates.
  };

  Form form = Form::lanes;
  Direction direction = Direction::load;
  std::uint32_t lane_bytes = 0;
  std::int32_t offset_bytes = 0;
  std::uint32_t lane_words = 0;  ///< 32-bit words in the per-lane part: 0, 1 or 2.
  std::uint32_t warp_words = 0;
};

}  // namespace tuner::tracer
