#include "tracer/runtime/relaunch/placed_scratch.hpp"

#include <algorithm>

namespace tuner::tracer {
namespace {

/// Linux puts the heap below this address, and libraries and the driver's memory above it.
constexpr std::uint64_t usually_free_address = 0x6f00'0000'0000;

std::uint64_t bytes_in_use(std::size_t words, bool with_maps) {
  if (with_maps) return scratch::total_bytes;
  return scratch::counters_offset_bytes +
         std::min<std::uint64_t>(words * sizeof(std::uint32_t), scratch::most_counter_bytes);
}

}  // namespace

PlacedScratch::PlacedScratch(std::uint64_t wanted_address, CUstream stream)
    : stream_(stream),
      address_(space_.map_anywhere(
          {wanted_address != 0 ? wanted_address : usually_free_address, scratch::total_bytes})) {
  clear(0, false);
}

void PlacedScratch::clear(std::size_t words, bool with_maps) const {
  mirror_.clear(words, with_maps);
  TUNER_CUDA(cuMemcpyAsync, address_, mirror_.address(), bytes_in_use(words, with_maps), stream_);
}

PrivateLaunch::Counters PlacedScratch::read(std::size_t words, bool with_maps) const {
  // The filler is left out, so that the mirror's stays as it was made.
  constexpr std::uint64_t start = scratch::counters_offset_bytes;
  if (const std::uint64_t bytes = bytes_in_use(words, with_maps) - start; bytes > 0) {
    TUNER_CUDA(cuMemcpyAsync, mirror_.address() + start, address_ + start, bytes, stream_);
  }
  return mirror_.read(words, with_maps);
}

}  // namespace tuner::tracer
