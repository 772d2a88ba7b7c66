// Watches this process's driver calls through CUPTI. That yields the binaries of closed libraries,
// which exist only at run time, and lets a probed twin be launched in a kernel's place.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner::tracer {

struct ObservedLaunch {
  std::string kernel;
  /// Null if no binary can be tied to the launch for certain.
  std::shared_ptr<const Bytes> cubin;
  std::uint64_t blocks = 0;
  std::uint32_t threads_per_block = 0;
  std::uint32_t shared_bytes = 0;
};

/// A kernel to run in place of one launch of a sequence.
struct Substitute {
  std::size_t launch = 0;
  CUfunction function = nullptr;
};

/// CUPTI takes one subscriber, so there is one of these at most. Make it before the libraries load
/// their kernels, and use it from one thread.
class Interceptor {
 public:
  /// Throws Unavailable if CUPTI is missing or taken.
  Interceptor();
  Interceptor(const Interceptor&) = delete;
  Interceptor& operator=(const Interceptor&) = delete;
  ~Interceptor();

  /// Runs `work`, and returns the launches that it asked for.
  std::vector<ObservedLaunch> observe(const std::function<void()>& work,
                                      Substitute substitute = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tuner::tracer
