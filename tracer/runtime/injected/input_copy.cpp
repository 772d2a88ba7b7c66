#include "tracer/runtime/injected/input_copy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "platform/errors.hpp"
#include "tracer/runtime/injected/launch_inputs.hpp"

namespace tuner::tracer {
namespace {

constexpr std::chrono::seconds earlier_work_limit{2};

/// The wait has a time limit, since earlier work may be waiting for what the host does next. It
/// also lets timed repeats in other streams end, which a copy would slow.
void await_earlier_work(CUstream stream, const Repeats& repeats) {
  const Event reached;
  reached.record(stream);
  const auto deadline = std::chrono::steady_clock::now() + earlier_work_limit;
  while ((reached.status() == CUDA_ERROR_NOT_READY || repeats.is_timing()) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  const CUresult status = reached.status();
  if (status == CUDA_ERROR_NOT_READY) {
    throw Unavailable(
        fmt::format("its stream was still waiting for earlier work or for other streams after {} s",
                    earlier_work_limit.count()));
  }
  require_success(status, "an earlier launch");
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
  return capture;
}

void send_buffers(const Channel& channel, const Capture& capture, const Stream& stream) {
  Bytes bytes;
  for (const CapturedBuffer& buffer : capture.buffers) {
    for (const AddressRange chunk : buffer.range.chunks()) {
      bytes.resize(chunk.bytes);
      try {
        stream.read(chunk.address, bytes);
      } catch (const CudaError&) {
        channel.send({});
        throw;
      }
      channel.send(bytes);
    }
  }
}

}  // namespace

void copy_inputs(const Channel& channel, std::uint32_t traced_launch, const LoadedKernel& kernel,
                 const LaunchCall& launch, const Repeats& repeats) {
  using protocol::Decision;
  if (!protocol::ask<Decision>(channel, protocol::CopyOffer{traced_launch}).trace) return;
  try {
    await_earlier_work(launch.stream, repeats);
    const Stream stream;
    const protocol::Copy copy{traced_launch, guess_capture(kernel, launch, stream)};
    if (protocol::ask<Decision>(channel, copy).trace) send_buffers(channel, copy.capture, stream);
  } catch (const std::runtime_error& error) {
    protocol::send(channel, protocol::NotCopied{traced_launch, error.what()});
  }
}

}  // namespace tuner::tracer
