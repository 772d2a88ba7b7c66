#include "tracer/trace/tensor_map.hpp"

#include <array>

namespace tuner::tracer {
namespace {

/// NVIDIA does not document this layout. It is what cuTensorMapEncodeTiled wrote on an H100.
struct Encoded {
  std::uint64_t address;
  std::uint32_t modes;
  std::array<std::uint32_t, 4> strides_low;  ///< In units of 16 bytes.
  std::uint32_t strides_high;                ///< 4 bits each.
  std::array<std::uint32_t, 5> extents;      ///< Extents, steps and box are stored minus one.
  std::array<std::uint8_t, 3> steps;         ///< 3 bits each.
  std::array<std::uint8_t, 5> box;
};

constexpr std::uint32_t im2col_or_interleaved = 0x1801;
constexpr auto bytes_by_format = std::to_array<std::uint32_t>({1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2});

}  // namespace

std::uint64_t TensorMap::address_of(std::span<const std::int32_t> coordinates) const {
  std::uint64_t sum = address;
  for (std::size_t axis = 0; axis < coordinates.size() && axis < strides_bytes.size(); ++axis) {
    sum += static_cast<std::uint64_t>(coordinates[axis]) * strides_bytes[axis];
  }
  return sum;
}

std::uint32_t TensorMap::box_bytes() const {
  std::uint32_t bytes = element_bytes;
  for (const std::uint32_t length : box) bytes *= length;
  return bytes;
}

std::optional<TensorMap> decode_tensor_map(std::string_view bytes) {
  if (bytes.size() < TensorMap::encoded_bytes) return std::nullopt;
  Encoded encoded{};
  bytes.copy(reinterpret_cast<char*>(&encoded), sizeof(encoded));
  const std::uint32_t rank = (encoded.modes >> 4 & 7) + 1;
  const std::uint32_t format = encoded.modes >> 7 & 15;
  if ((encoded.modes & im2col_or_interleaved) != 0 || rank > encoded.extents.size() ||
      format >= bytes_by_format.size() || encoded.address == 0) {
    return std::nullopt;
  }
  TensorMap map{encoded.address, bytes_by_format.at(format), {}, {bytes_by_format.at(format)}, {}};
  const std::uint32_t steps = encoded.steps[0] | std::uint32_t{encoded.steps[1]} << 8;
  for (std::uint32_t axis = 0; axis < rank; ++axis) {
    map.extents.push_back(std::uint64_t{encoded.extents.at(axis)} + 1);
    map.box.push_back(encoded.box.at(axis) / ((steps >> 3 * axis & 7) + 1) + 1);
    if (axis + 1 == rank) break;
    const std::uint64_t high = encoded.strides_high >> 4 * axis & 15;
    map.strides_bytes.push_back((high << 32 | encoded.strides_low.at(axis)) * 16);
  }
  return map;
}

}  // namespace tuner::tracer
