#pragma once

#include <map>

#include "tracer/capture/capture_folder.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

/// Gives captures' buffers the contents that they had before their launches.
class BufferWriter {
 public:
  /// The launches of one program share most of their chunks, so those are kept in the GPU memory
  /// `cache` until it is full.
  explicit BufferWriter(const Stream& stream, AddressRange cache = {})
      : stream_(stream), free_cache_(cache) {}

  void write(const CaptureFolder& folder);

 private:
  void write_chunk(AddressRange chunk, const std::string& checksum, const Bytes& bytes);

  const Stream& stream_;
  AddressRange free_cache_;
  std::map<std::string, AddressRange> cached_;  ///< Keyed by checksum.
};

}  // namespace tuner::tracer
