#include "tracer/capture/tensor_map_bytes.hpp"

#include <algorithm>

#include "tracer/trace/tensor_map.hpp"

namespace tuner::tracer {
namespace {

/// Returns 0 unless the tensor fits in a buffer, since other arguments can look like a map.
std::uint64_t tensor_bytes(const TensorMap& map, const std::vector<CapturedBuffer>& buffers) {
  const auto holder = std::ranges::find_if(
      buffers, [&](const CapturedBuffer& each) { return each.range.holds(map.address); });
  if (holder == buffers.end()) return 0;
  double elements = 1;
  double reach_bytes = map.element_bytes;
  for (std::size_t axis = 0; axis < map.extents.size(); ++axis) {
    const auto extent = static_cast<double>(map.extents[axis]);
    elements *= extent;
    reach_bytes += (extent - 1) * static_cast<double>(map.strides_bytes[axis]);
  }
  if (reach_bytes > static_cast<double>(holder->range.end() - map.address) || elements == 1) {
    return 0;
  }
  return static_cast<std::uint64_t>(std::min(elements * map.element_bytes, reach_bytes));
}

}  // namespace

std::uint64_t tensor_map_bytes(const Capture& capture) {
  // A map is aligned in the constant bank, where the arguments start at a multiple of 16 only.
  constexpr std::uint64_t alignment = 16;
  std::map<std::uint64_t, std::uint64_t> bytes_by_address;
  for (const AddressRange argument : capture.arguments) {
    for (std::uint64_t at = argument.address; at + TensorMap::encoded_bytes <= argument.end();
         at += alignment) {
      const auto map = decode_tensor_map(std::string_view(capture.parameters).substr(at));
      if (!map) continue;
      std::uint64_t& bytes = bytes_by_address[map->address];
      bytes = std::max(bytes, tensor_bytes(*map, capture.buffers));
    }
  }
  std::uint64_t sum = 0;
  for (const auto& [address, bytes] : bytes_by_address) sum += bytes;
  return sum;
}

}  // namespace tuner::tracer
