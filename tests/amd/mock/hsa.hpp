// A mock of ROCm's HSA runtime, over the interpreter: one GPU and one queue. Like the real one, it
// lets the library in HSA_TOOLS_LIB replace entries of its tables, and rewrite a queue's packets.
#pragma once

#include <hsa/hsa_api_trace.h>

#include "tests/amd/interpreter/device.hpp"

namespace tuner::test::mock {

constexpr const char* gpu_name = "mock of ROCm (its times mean nothing)";

/// Its target is named in the file `target` beside this library. With a file `newer` there, it
/// makes its queue as newer ROCm does.
amd::Device& device();
const CoreApiTable& hsa();

/// As ringing a doorbell does.
void submit(const hsa_kernel_dispatch_packet_t& packet);
/// Work behind all that was submitted. It returns false to block the queue, and is then tried
/// again.
void enqueue(std::function<bool()> work);
/// The GPU works only when the host asks. Returns whether the queue is empty.
bool make_progress();

}  // namespace tuner::test::mock
