#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "platform/enum_names.hpp"

namespace tuner::tracer {

enum class PhaseKind : std::uint8_t {
  data_wait,    ///< On an mbarrier, for a copy to land.
  buffer_wait,  ///< On an mbarrier, by a warp that only issues copies.
  barrier_wait,
  tensor_wait,
  copy_wait,  ///< For the warp's own asynchronous copies.
  tensor_issue,
  load_issue,
  softmax,  ///< Exponentials, and whatever shares their stretch.
  memory,   ///< Ordinary loads, and stores of any kind, to global memory.
  math,
};

constexpr auto names(PhaseKind /*tag*/) {
  return std::array{"data_wait",    "buffer_wait", "barrier_wait", "tensor_wait", "copy_wait",
                    "tensor_issue", "load_issue",  "softmax",      "memory",      "math"};
}

constexpr bool is_wait(PhaseKind kind) { return kind <= PhaseKind::copy_wait; }

/// What a warp does between two sites.
struct Phase {
  std::uint32_t from_site = 0;
  std::uint32_t to_site = 0;
  PhaseKind kind = PhaseKind::math;
  std::string name;
};

}  // namespace tuner::tracer
