// Decodes a TMA descriptor from its 128 bytes. Intercepting the driver's encode call would not be
// enough, since libraries often fill in descriptors themselves.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace tuner::tracer {

struct TensorMap {
  static constexpr std::size_t encoded_bytes = 128;

  std::uint64_t address = 0;
  std::uint32_t element_bytes = 0;
  // One for each axis, the innermost first.
  std::vector<std::uint64_t> extents;
  std::vector<std::uint64_t> strides_bytes;
  std::vector<std::uint32_t> box;  ///< The elements that one TMA load or store moves.

  /// Returns the address of the box's first element, which may lie outside the tensor.
  std::uint64_t address_of(std::span<const std::int32_t> coordinates) const;
  std::uint32_t box_bytes() const;

  bool operator==(const TensorMap&) const = default;
};

/// Returns nothing for an im2col or interleaved map, or for packed element types.
std::optional<TensorMap> decode_tensor_map(std::string_view bytes);

}  // namespace tuner::tracer
