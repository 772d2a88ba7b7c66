// A candidate is one CUDA file: `extern "C"` kernels, and a `plan` function that says how to launch
// them. The plan is only data. The harness owns every buffer, stream and timer.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "chip.hpp"
#include "values.hpp"

namespace tuner::inline v1 {

struct Device {
  std::uint32_t sm_count = 0;
  std::uint32_t shared_bytes_per_block = 0;
  std::uint64_t l2_bytes = 0;
};

struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;
};

/// An argument passed by value. Make one with `scalar`.
struct Scalar {
  std::vector<std::uint8_t> bytes;
};

template <class T>
Scalar scalar(const T& value) {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
  Scalar result{std::vector<std::uint8_t>(sizeof(T))};
  std::memcpy(result.bytes.data(), &value, sizeof(T));
  return result;
}

/// The address of one of the task's tensors, or of a scratch buffer.
struct Pointer {
  std::string buffer;
};

/// A tiled TMA descriptor, for a `const __grid_constant__ CUtensorMap` parameter. Dimensions run
/// from the innermost outward. Elements beyond `extents` read as zero.
struct TensorMap {
  std::string buffer;
  DataType type = DataType::bf16;
  std::vector<std::uint64_t> extents;
  std::vector<std::uint64_t> strides_bytes;  ///< Of every dimension but the innermost.
  std::vector<std::uint32_t> box;
  std::uint32_t swizzle_bytes = 0;  ///< 0, 32, 64 or 128.
};

/// The map of the chip that the launch runs on, for a `ChipMap` parameter.
struct Chip {};

using Argument = std::variant<Scalar, Pointer, TensorMap, Chip>;

struct Launch {
  std::string kernel;
  Dim3 grid{};
  Dim3 block{};
  Dim3 cluster{};
  std::uint32_t shared_bytes = 0;
  std::vector<Argument> arguments{};
  /// Programmatic dependent launch, from sm_90 on. The kernel may start before the plan's previous
  /// one has ended, and must call `cudaGridDependencySynchronize` before it uses that one's
  /// results.
  bool overlaps_previous = false;
};

struct Scratch {
  std::string name;
  std::uint64_t bytes = 0;
  bool zeroed = false;  ///< Cleared before every run, inside the timed span.
};

struct Plan {
  std::vector<Launch> launches;  ///< Run in order, on one stream.
  std::vector<Scratch> scratch{};
};

}  // namespace tuner::inline v1

/// Defined by the candidate. Each knob is also a macro, so that device code can use it.
tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs& knobs, const tuner::Device& device);
