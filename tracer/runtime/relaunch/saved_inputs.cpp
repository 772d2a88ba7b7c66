#include "tracer/runtime/relaunch/saved_inputs.hpp"

#include <algorithm>

namespace tuner::tracer {
namespace {

/// PyTorch keeps its small tensors in allocations of this size.
constexpr std::uint64_t largest_small_bytes = std::uint64_t{2} << 20;
/// More would fill the driver's queue, or evict the rest from L2.
constexpr std::size_t most_small_buffers = 8;

std::uint64_t total_bytes_of(const std::vector<AddressRange>& ranges) {
  std::uint64_t bytes = 0;
  for (const AddressRange range : ranges) bytes += range.bytes;
  return bytes;
}

}  // namespace

SavedInputs::SavedInputs(const Capture& capture, const std::vector<AddressRange>& mappings,
                         CUstream stream)
    : stream_(stream), memory_(total_bytes_of(mappings)) {
  CUdeviceptr next = memory_.address();
  for (const AddressRange mapping : mappings) {
    TUNER_CUDA(cuMemcpyAsync, next, mapping.address, mapping.bytes, stream_);
    all_.push_back({mapping, next});
    for (const CapturedBuffer& buffer : capture.buffers) {
      if (buffer.range.bytes > largest_small_bytes || !mapping.holds(buffer.range.address)) {
        continue;
      }
      small_.push_back({buffer.range, next + (buffer.range.address - mapping.address)});
    }
    next += mapping.bytes;
  }
  std::ranges::stable_sort(small_, {}, [](const Saved& each) { return each.original.bytes; });
  small_.resize(std::min(small_.size(), most_small_buffers));
}

void SavedInputs::put_back(const std::vector<Saved>& parts) const {
  for (const auto& [original, copy] : parts) {
    TUNER_CUDA(cuMemcpyAsync, original.address, copy, original.bytes, stream_);
  }
}

}  // namespace tuner::tracer
