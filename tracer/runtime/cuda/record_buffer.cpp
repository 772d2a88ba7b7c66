#include "tracer/runtime/cuda/record_buffer.hpp"

#include <cstring>

namespace tuner::tracer {

RecordBuffer::RecordBuffer(ProbeKind kind, std::uint64_t bytes) : kind_(kind), bytes_(bytes) {
  if (kind == ProbeKind::diagnostic) {
    TUNER_CUDA(cuMemHostAlloc, &host_, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    TUNER_CUDA(cuMemHostGetDevicePointer, &address_, host_, 0);
  } else {
    TUNER_CUDA(cuMemAlloc, &address_, bytes);
  }
  TUNER_CUDA(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the driver that allocated is loaded.
RecordBuffer::~RecordBuffer() {
  TUNER_CUDA_STATUS(cuStreamDestroy, stream_);
  if (host_ != nullptr) {
    TUNER_CUDA_STATUS(cuMemFreeHost, host_);
  } else {
    TUNER_CUDA_STATUS(cuMemFree, address_);
  }
}

RingLayout RecordBuffer::lay_out(const ObservedLaunch& launch, std::uint64_t part,
                                 std::uint64_t parts) const {
  const std::uint64_t share = bytes_ / parts;
  RingLayout rings = plan_rings(kind_, whole_shape(launch), share);
  rings.sms = device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  rings.blocks_on_sm = resident_blocks(launch.kernel.function, launch);
  if (rings.buffer_bytes() > share) {
    throw std::runtime_error("the record buffer is too small for it");
  }
  return rings.placed_in(address_ + part * share);
}

void RecordBuffer::clear(const RingLayout& rings, CUstream stream) const {
  if (host_ != nullptr) {
    std::memset(static_cast<char*>(host_) + (rings.address - address_), 0,
                std::size_t{rings.rings} * rings.ring_bytes);
    return;
  }
  if (rings.sample) {
    constexpr std::size_t words = sizeof(BlockRecord) / 4;
    TUNER_CUDA(cuMemsetD32Async, rings.sample->records_address, 0, words * rings.shape.blocks(),
               stream);
  }
  // Only each ring's exit record is cleared, since it says which slots are valid. Clearing more
  // would evict the kernel's data from L2.
  constexpr std::size_t words = record_word::bytes_written + 2;
  TUNER_CUDA(cuMemsetD2D32Async, rings.address, rings.ring_bytes, 0, words, rings.rings, stream);
}

bool RecordBuffer::read(const Rows& rows, std::span<std::uint32_t> words) const {
  if (host_ != nullptr) {
    const std::uint64_t offset = rows.address - address_;
    if (rows.pitch_bytes != rows.row_bytes || offset > bytes_ ||
        words.size_bytes() > bytes_ - offset) {
      return false;
    }
    std::memcpy(words.data(), static_cast<const char*>(host_) + offset, words.size_bytes());
    return true;
  }
  CUDA_MEMCPY2D copy{};  // NOLINT(bugprone-invalid-enum-default-initialization): set below.
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = rows.address;
  copy.srcPitch = rows.pitch_bytes;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = words.data();
  copy.dstPitch = copy.WidthInBytes = rows.row_bytes;
  copy.Height = rows.count;
  const ContextScope scope(context_);
  const CUresult status = rows.pitch_bytes == rows.row_bytes
                              ? TUNER_CUDA_STATUS(cuMemcpyDtoHAsync, words.data(), rows.address,
                                                  words.size_bytes(), stream_)
                              : TUNER_CUDA_STATUS(cuMemcpy2DAsync, &copy, stream_);
  return status == CUDA_SUCCESS && TUNER_CUDA_STATUS(cuStreamSynchronize, stream_) == CUDA_SUCCESS;
}

}  // namespace tuner::tracer
