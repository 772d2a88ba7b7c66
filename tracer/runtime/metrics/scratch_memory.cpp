#include "tracer/runtime/metrics/scratch_memory.hpp"

#include "tracer/runtime/metrics/kernel_work.hpp"
#include "tracer/runtime/metrics/own_kernel.hpp"
#include "tracer/trace/footprint.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint32_t);

DeviceMemory allocate_scratch() {
  require_free_memory(scratch::total_bytes, "counting");
  return DeviceMemory(scratch::total_bytes);
}

void require_room_for(std::size_t words) {
  if (words > scratch::most_counter_bytes / word_bytes) {
    throw std::runtime_error("it needs too many counters");
  }
}

}  // namespace

ScratchMemory::ScratchMemory(CUstream stream)
    : stream_(stream), address_(allocation_.emplace(allocate_scratch()).address()) {
  write_filler();
}

ScratchMemory::ScratchMemory(CUstream stream, std::uint64_t address)
    : stream_(stream), address_(address) {
  write_filler();
}

void ScratchMemory::write_filler() const {
  TUNER_CUDA(cuMemsetD32Async, address() + scratch::filler_offset_bytes, scratch::filler_word,
             scratch::filler_bytes / word_bytes, stream_);
}

void ScratchMemory::clear(std::size_t words, bool with_maps) const {
  require_room_for(words);
  if (words > 0) {
    TUNER_CUDA(cuMemsetD32Async, address() + scratch::counters_offset_bytes, 0, words, stream_);
  }
  if (!with_maps) return;
  for (const auto map : {scratch::atomic_map, scratch::read_map, scratch::written_map}) {
    TUNER_CUDA(cuMemsetD32Async, address() + map.offset_bytes, 0, map.bytes / word_bytes, stream_);
  }
}

void ScratchMemory::copy_to_host(CUdeviceptr from, std::span<std::uint32_t> to) const {
  if (to.empty()) return;
  TUNER_CUDA(cuMemcpyAsync, reinterpret_cast<CUdeviceptr>(to.data()), from, to.size_bytes(),
             stream_);
  TUNER_CUDA(cuStreamSynchronize, stream_);
}

std::uint64_t ScratchMemory::touched_bytes(scratch::SectorMap map) const {
  constexpr std::uint32_t threads = kernel_work::threads_in_block;
  const OwnKernel kernel("count_nonzero_bytes");
  TUNER_CUDA(cuMemsetD32Async, total_.address(), 0, 1, stream_);
  kernel.launch(kernel.resident_blocks(threads), threads, stream_, address() + map.offset_bytes,
                map.bytes / kernel_work::access_bytes, total_.address());
  std::uint32_t sectors = 0;
  copy_to_host(total_.address(), {&sectors, 1});
  return sectors * sector_bytes;
}

PrivateLaunch::Counters ScratchMemory::read(std::size_t words, bool with_maps) const {
  require_room_for(words);
  PrivateLaunch::Counters counters{std::vector<std::uint32_t>(words), {}};
  copy_to_host(address() + scratch::counters_offset_bytes, counters.words);
  if (with_maps) {
    counters.touched = {.read = touched_bytes(scratch::read_map),
                        .written = touched_bytes(scratch::written_map),
                        .atomic = touched_bytes(scratch::atomic_map)};
  }
  return counters;
}

}  // namespace tuner::tracer
