#include "tracer/runtime/injected/input_copy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <thread>

#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "platform/timed_step.hpp"
#include "tracer/runtime/injected/launch_inputs.hpp"
#include "tracer/runtime/metrics/occupancy_of.hpp"

namespace tuner::tracer {
namespace {

constexpr std::chrono::seconds earlier_work_limit{2};
constexpr std::size_t chunks_in_batch = 32;

/// The wait has a time limit, since earlier work may be waiting for what the host does next. It
/// also lets timed repeats in other streams end, which a copy would slow. Returns whether it ended.
bool await_earlier_work(CUstream stream, const Repeats& repeats) {
  const TimedStep step("program: copy: await earlier work");
  const Event reached;
  reached.record(stream);
  const auto deadline = std::chrono::steady_clock::now() + earlier_work_limit;
  while ((reached.status() == CUDA_ERROR_NOT_READY || repeats.is_timing()) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  const CUresult status = reached.status();
  if (status == CUDA_ERROR_NOT_READY) return false;
  require_success(status, "an earlier launch");
  return true;
}

/// Says whose memory it is, unless it is the current GPU's or managed.
std::optional<std::string> other_owner(CUdeviceptr address) {
  unsigned is_managed = 0;
  TUNER_CUDA_STATUS(cuPointerGetAttribute, &is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
  if (is_managed != 0) return std::nullopt;
  unsigned type = CU_MEMORYTYPE_DEVICE;
  TUNER_CUDA_STATUS(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
  if (type == CU_MEMORYTYPE_HOST) return "the host's";
  CUdevice ours = 0;
  TUNER_CUDA(cuCtxGetDevice, &ours);
  CUdevice owner = ours;
  TUNER_CUDA_STATUS(cuPointerGetAttribute, &owner, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
  return owner != ours ? std::optional("another GPU's") : std::nullopt;
}

/// A copy of other memory would be this GPU's, and so run at another speed.
void require_own_memory(std::string_view parameters) {
  for (std::uint64_t value = 0; parameters.size() >= sizeof(value);
       parameters.remove_prefix(sizeof(value))) {
    parameters.copy(reinterpret_cast<char*>(&value), sizeof(value));
    if (value == 0 || !allocation_at(value)) continue;
    if (const auto owner = other_owner(value)) {
      throw Unavailable(fmt::format("an argument points to {} memory", *owner));
    }
  }
}

Capture guess_capture(const LoadedKernel& kernel, const LaunchCall& launch, const Stream& stream) {
  const TimedStep step("program: copy: find buffers");
  Capture capture = describe_launch(kernel, launch);
  capture.unchecked = "it was copied before the launch, with no probe";
  require_own_memory(capture.parameters);
  Guess guess({[](std::uint64_t address) {
                 const auto range = allocation_at(address);
                 return range && !other_owner(address) ? range : std::nullopt;
               },
               [&](AddressRange range) { return read_range(stream, range); }});
  find_inputs(kernel, stream, capture, guess);
  guess.follow_pointers();
  capture.buffers = guess.buffers();
  capture.cubin = Bytes();
  return capture;
}

}  // namespace

bool InputCopier::is_wanted(std::uint32_t traced_launch) const {
  return is_enabled_ &&
         protocol::ask<protocol::Decision>(channel_, protocol::CopyOffer{traced_launch}).trace;
}

void InputCopier::give_up(std::uint32_t traced_launch, const std::string& reason) const {
  protocol::send(channel_, protocol::NotCopied{traced_launch, reason});
}

void InputCopier::send_chunks(std::span<const AddressRange> chunks, const Stream& stream) {
  staging_.resize(std::max(staging_.size(), chunks.size() * protocol::copy_chunk_bytes));
  const auto place_of = [&](std::size_t index) {
    return std::span(staging_).subspan(index * protocol::copy_chunk_bytes, chunks[index].bytes);
  };
  const auto bytes_of = [&](std::size_t index) {
    return std::string_view(place_of(index).data(), chunks[index].bytes);
  };
  protocol::Chunks offer;
  {
    const TimedStep step("program: copy: read and hash");
    std::vector<std::future<std::string>> checksums;
    for (std::size_t index = 0; index < chunks.size(); ++index) {
      stream.read(chunks[index].address, place_of(index));
      checksums.push_back(std::async(std::launch::async, sha256, bytes_of(index)));
    }
    for (auto& checksum : checksums) offer.checksums.push_back(checksum.get());
  }
  const TimedStep step("program: copy: send");
  for (const std::size_t index : protocol::ask<protocol::Missing>(channel_, offer).indices) {
    channel_.send(bytes_of(index));
  }
}

InputCopier::Outcome InputCopier::copy(std::uint32_t traced_launch, const LoadedKernel& kernel,
                                       const LaunchCall& launch) {
  const TimedStep step("program: copy");
  bool is_accepted = false;
  try {
    if (!await_earlier_work(launch.stream, repeats_)) {
      give_up(traced_launch,
              fmt::format(
                  "its stream was still waiting for earlier work or for other streams after {} s",
                  earlier_work_limit.count()));
      return Outcome::stream_is_busy;
    }
    const Stream stream;
    const auto [x, y, z] = launch.shape.block;
    const protocol::Copy offer{traced_launch, guess_capture(kernel, launch, stream),
                               occupancy_of(kernel.function, x * y * z, launch.shared_bytes)};
    is_accepted = protocol::ask<protocol::Decision>(channel_, offer).trace;
    if (!is_accepted) return Outcome::failed;
    std::vector<AddressRange> chunks;
    for (const CapturedBuffer& buffer : offer.capture.buffers) {
      std::ranges::copy(buffer.range.chunks(protocol::copy_chunk_bytes),
                        std::back_inserter(chunks));
    }
    for (std::span<const AddressRange> left = chunks; !left.empty();) {
      const std::size_t count = std::min(left.size(), chunks_in_batch);
      send_chunks(left.first(count), stream);
      left = left.subspan(count);
    }
  } catch (const std::runtime_error& error) {
    give_up(traced_launch, error.what());
  }
  return is_accepted && protocol::await<protocol::Decision>(channel_).trace ? Outcome::stored
                                                                            : Outcome::failed;
}

}  // namespace tuner::tracer
