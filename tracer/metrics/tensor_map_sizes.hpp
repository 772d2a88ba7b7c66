#pragma once

#include <cstdint>

namespace tuner::tracer {

/// What the tensor maps among a launch's arguments describe. Each is 0 if it is unknown.
struct TensorMapSizes {
  std::uint64_t bytes = 0;      ///< Of the distinct tensors.
  std::uint32_t row_bytes = 0;  ///< The shortest innermost extent of a large tensor's box.
};

}  // namespace tuner::tracer
