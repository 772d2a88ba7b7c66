// Copies the inputs of a traced launch, so that `tuner trace` can run it again in another process.
// The buffers go straight to the host, since freeing a copy on the GPU would wait for all streams.
#pragma once

#include "tracer/runtime/cuda/binaries.hpp"
#include "tracer/runtime/cuda/launch_call.hpp"
#include "tracer/runtime/injected/repeats.hpp"

namespace tuner::tracer {

/// Its methods throw only if the connection is lost.
class InputCopier {
 public:
  enum class Outcome : std::uint8_t { stored, failed, stream_is_busy };

  InputCopier(const Channel& channel, const protocol::Settings& settings, const Repeats& repeats)
      : channel_(channel), is_enabled_(settings.copies), repeats_(repeats) {}

  bool is_wanted(std::uint32_t traced_launch) const;

  /// Call in the launch's context, before it is queued, and only if the copy is wanted. Blocks
  /// until the copy is made. The server is told of a failure.
  Outcome copy(std::uint32_t traced_launch, const LoadedKernel& kernel, const LaunchCall& launch);

  /// Returns whether a copy was stored.
  bool copy_if_wanted(std::uint32_t traced_launch, const LoadedKernel& kernel,
                      const LaunchCall& launch) {
    return is_wanted(traced_launch) && copy(traced_launch, kernel, launch) == Outcome::stored;
  }

  void give_up(std::uint32_t traced_launch, const std::string& reason) const;

 private:
  void send_chunks(std::span<const AddressRange> chunks, const Stream& stream);

  const Channel& channel_;
  bool is_enabled_;
  const Repeats& repeats_;
  Bytes staging_;  ///< It is kept, since mapping new pages takes longer than filling them.
};

}  // namespace tuner::tracer
