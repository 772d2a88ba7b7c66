#include "tracer/capture/tensor_maps.hpp"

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

TensorMapSizes measure_tensor_maps(const Capture& capture) {
  // A map is aligned in the constant bank, where the arguments start at a multiple of 16 only.
  constexpr std::uint64_t alignment = 16;
  constexpr std::uint64_t parts_of_large_tensor = 5;
  std::map<std::uint64_t, TensorMapSizes> by_address;
  for (const AddressRange argument : capture.arguments) {
    for (std::uint64_t at = argument.address; at + TensorMap::encoded_bytes <= argument.end();
         at += alignment) {
      const auto map = decode_tensor_map(std::string_view(capture.parameters).substr(at));
      if (!map) continue;
      const TensorMapSizes sizes{tensor_bytes(*map, capture.buffers),
                                 map->box.at(0) * map->element_bytes};
      if (sizes.bytes > by_address[map->address].bytes) by_address[map->address] = sizes;
    }
  }
  TensorMapSizes all;
  for (const auto& [address, each] : by_address) all.bytes += each.bytes;
  for (const auto& [address, each] : by_address) {
    if (each.bytes * parts_of_large_tensor < all.bytes) continue;
    if (all.row_bytes == 0 || each.row_bytes < all.row_bytes) all.row_bytes = each.row_bytes;
  }
  return all;
}

}  // namespace tuner::tracer
