// The functions that the self-test needs from a vendor's runtime. The CUDA program and the HIP
// program each define them. Failures throw std::runtime_error.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "platform/files.hpp"
#include "tracer/runtime/protocol/self_test_launches.hpp"

namespace tuner::tracer::self_test {

/// Selects a GPU and loads the kernels. `wanted` is a `device_card` on NVIDIA, or a target on AMD.
void open_gpu(const std::string& wanted, const Bytes& binary);

/// Allocates a buffer of `buffer_bytes` that starts with `words`, and returns its address.
std::uint64_t upload(std::span<const std::uint32_t> words);

void launch(const Kernel& kernel, void** arguments);

/// Waits for all launches to end before it copies.
void download(std::uint64_t from, std::span<std::uint32_t> words);

}  // namespace tuner::tracer::self_test
