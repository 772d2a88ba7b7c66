#include "tracer/runtime/relaunch/buffer_writer.hpp"

#include <deque>
#include <future>

namespace tuner::tracer {

void BufferWriter::write_chunk(AddressRange chunk, const std::string& checksum,
                               const Bytes& bytes) {
  constexpr std::uint64_t alignment = 256;
  stream_.write(chunk.address, bytes);
  const std::uint64_t padded = (chunk.bytes + alignment - 1) / alignment * alignment;
  if (padded > free_cache_.bytes || cached_.contains(checksum)) return;
  TUNER_CUDA(cuMemcpyAsync, free_cache_.address, chunk.address, chunk.bytes, stream_.handle());
  cached_[checksum] = {free_cache_.address, chunk.bytes};
  free_cache_ = {free_cache_.address + padded, free_cache_.bytes - padded};
}

void BufferWriter::write(const CaptureFolder& folder) {
  struct Reading {
    AddressRange chunk;
    std::string checksum;
    std::future<Bytes> bytes;
  };
  std::deque<Reading> readings;
  const auto write_first = [&] {
    Reading& first = readings.front();
    write_chunk(first.chunk, first.checksum, first.bytes.get());
    readings.pop_front();
  };
  for (const CapturedBuffer& buffer : folder.capture().buffers) {
    std::size_t index = 0;
    for (const AddressRange chunk : buffer.range.chunks(folder.bytes_in_chunk())) {
      if (readings.size() == chunks_at_once) write_first();
      const std::string& checksum = buffer.before.at(index++);
      if (const auto known = cached_.find(checksum);
          known != cached_.end() && known->second.bytes == chunk.bytes) {
        TUNER_CUDA(cuMemcpyAsync, chunk.address, known->second.address, chunk.bytes,
                   stream_.handle());
        continue;
      }
      readings.push_back(
          {chunk, checksum, std::async(std::launch::async, [&folder, &buffer, chunk] {
             return folder.contents(buffer, buffer.before, chunk);
           })});
    }
  }
  while (!readings.empty()) write_first();
}

}  // namespace tuner::tracer
