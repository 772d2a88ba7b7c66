#include "tracer/runtime/record_buffer.hpp"

#include <algorithm>
#include <bit>

namespace tuner::tracer {
namespace {

constexpr std::uint64_t largest_ring_bytes = 4U << 20;
constexpr std::uint64_t smallest_ring_bytes = 4 * sizeof(Record);
constexpr std::size_t records_in_one_copy = largest_ring_bytes / sizeof(Record);

}  // namespace

// The extra bytes leave room to align the first ring.
RecordBuffer::RecordBuffer(std::size_t bytes) : memory_(bytes + largest_ring_bytes) {}

std::optional<RingLayout> RecordBuffer::lay_out(std::uint64_t blocks,
                                                std::uint32_t threads_per_block) const {
  const std::uint32_t warps_per_block = (threads_per_block + 31) / 32;
  const std::uint64_t warps = blocks * warps_per_block;
  const std::uint64_t share =
      (memory_.bytes() - largest_ring_bytes) / std::max<std::uint64_t>(warps, 1);
  if (warps == 0 || share < smallest_ring_bytes) return std::nullopt;
  return RingLayout{
      .warps_per_block = warps_per_block,
      .warps = static_cast<std::uint32_t>(warps),
      .ring_bytes = static_cast<std::uint32_t>(std::bit_floor(std::min(share, largest_ring_bytes))),
      .address = (memory_.address() + largest_ring_bytes - 1) & ~(largest_ring_bytes - 1)};
}

void RecordBuffer::clear(const RingLayout& rings, CUstream stream) {
  TUNER_CUDA(cuMemsetD8Async, rings.address, 0, std::size_t{rings.warps} * rings.ring_bytes,
             stream);
}

void RecordBuffer::copy_starts(const RingLayout& rings, std::size_t first_warp, std::size_t warps,
                               std::size_t slots) {
  host_.resize(std::max(host_.size(), warps * slots));
  CUDA_MEMCPY2D copy{};  // NOLINT(bugprone-invalid-enum-default-initialization): set below.
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = rings.address + first_warp * rings.ring_bytes;
  copy.srcPitch = rings.ring_bytes;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = host_.data();
  copy.dstPitch = slots * sizeof(Record);
  copy.WidthInBytes = copy.dstPitch;
  copy.Height = warps;
  TUNER_CUDA(cuMemcpy2D, &copy);
}

void RecordBuffer::read(const RingLayout& rings, Summariser& summariser) {
  // Most of the buffer is empty. The exit records tell how much of each ring to fetch.
  copy_starts(rings, 0, rings.warps, 1);
  std::size_t slots = 1;
  for (const Record& exit : std::span(host_).first(rings.warps)) {
    const std::uint32_t used = std::min(exit.words[Record::exit_bytes_written], rings.ring_bytes);
    slots = std::max(slots, used / sizeof(Record));
  }
  const std::size_t warps_in_one_copy = records_in_one_copy / slots;
  for (std::size_t first = 0; first < rings.warps; first += warps_in_one_copy) {
    const std::size_t warps = std::min(warps_in_one_copy, rings.warps - first);
    copy_starts(rings, first, warps, slots);
    for (std::size_t warp = 0; warp < warps; ++warp) {
      summariser.add_warp(std::span(host_).subspan(warp * slots, slots));
    }
  }
}

}  // namespace tuner::tracer
