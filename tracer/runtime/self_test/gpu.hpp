// The little that the self-test asks of a vendor's runtime. Each of its two programs defines these.
// Failures throw std::runtime_error.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "platform/files.hpp"

namespace tuner::tracer::self_test {

/// Makes the GPU current, and loads the kernels. `wanted` is NVIDIA's card, or AMD's target.
void open_gpu(const std::string& wanted, const Bytes& binary);

/// A buffer of `buffer_bytes` that starts with these words.
std::uint64_t upload(std::span<const std::uint32_t> words);

void launch(const char* kernel, void** arguments);

/// Once all launches have ended.
void download(std::uint64_t from, std::span<std::uint32_t> words);

}  // namespace tuner::tracer::self_test
