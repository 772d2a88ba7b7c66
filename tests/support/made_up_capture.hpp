#pragma once

#include <cstdint>
#include <vector>

#include "tracer/capture/capture.hpp"

namespace tuner::test {

template <class Value>
Bytes bytes_of_values(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

std::vector<float> normal_values(std::size_t count, std::uint32_t seed);

/// A launch of programs/blend.cu, whose two tensors share one allocation with other data.
struct MadeUpCapture {
  static constexpr std::uint64_t address = 0x7f12'0000'0000;
  static constexpr std::size_t elements = 3072;

  MadeUpCapture();
  void save(const Path& folder) const;

  tracer::Capture capture;
  std::vector<float> before;
  std::vector<float> after;
};

}  // namespace tuner::test
