// Copies the inputs of a traced launch, so that `tuner trace` can run it again in another process.
// The buffers go straight to the host, since freeing a copy on the GPU would wait for all streams.
#pragma once

#include "tracer/runtime/cuda/binaries.hpp"
#include "tracer/runtime/cuda/launch_call.hpp"
#include "tracer/runtime/injected/repeats.hpp"

namespace tuner::tracer {

/// Call in the launch's context, before it is queued. Blocks until the copy is made, if the server
/// wants one. A failure is sent to the server, and throws only if the connection is lost.
void copy_inputs(const Channel& channel, std::uint32_t traced_launch, const LoadedKernel& kernel,
                 const LaunchCall& launch, const Repeats& repeats);

}  // namespace tuner::tracer
