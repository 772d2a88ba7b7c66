#pragma once

#include <cuda.h>

#include <chrono>
#include <map>

namespace tuner::tracer {

/// Keeps a stream busy while the host queues what follows.
class DelayKernel {
 public:
  /// Launches the delay kernel in the current context.
  void launch(CUstream stream, std::chrono::nanoseconds duration);

  /// Call before a context is destroyed.
  void forget() { functions_.clear(); }

 private:
  std::map<CUcontext, CUfunction> functions_;
};

}  // namespace tuner::tracer
