#pragma once

#include <array>
#include <string>

#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

/// One of the kernels in kernels.cu, in the current context.
class OwnKernel {
 public:
  explicit OwnKernel(const std::string& name);

  /// The file that holds them all.
  static const Bytes& binary();

  /// How many such blocks the whole GPU holds at once.
  std::uint32_t resident_blocks(std::uint32_t threads) const;

  /// Each argument must have the size of its parameter. Surplus arguments are ignored.
  template <class... Arguments>
  void launch(std::uint32_t blocks, std::uint32_t threads, CUstream stream,
              Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments) + 1> pointers{static_cast<void*>(&arguments)...};
    TUNER_CUDA(cuLaunchKernel, function_, blocks, 1, 1, threads, 1, 1, 0, stream, pointers.data(),
               nullptr);
  }

 private:
  CUfunction function_;
};

}  // namespace tuner::tracer
