#include "tracer/runtime/relaunch/buffer_contents.hpp"

#include <deque>
#include <future>

namespace tuner::tracer {

void write_buffers(const CaptureFolder& folder, const Stream& stream) {
  std::deque<std::pair<CUdeviceptr, std::future<Bytes>>> reading;
  const auto write_first = [&] {
    stream.write(reading.front().first, reading.front().second.get());
    reading.pop_front();
  };
  for (const CapturedBuffer& buffer : folder.capture().buffers) {
    for (const AddressRange chunk : buffer.range.chunks()) {
      if (reading.size() == chunks_at_once) write_first();
      reading.emplace_back(chunk.address, std::async(std::launch::async, [&folder, &buffer, chunk] {
                             return folder.contents(buffer, buffer.before, chunk);
                           }));
    }
  }
  while (!reading.empty()) write_first();
}

}  // namespace tuner::tracer
