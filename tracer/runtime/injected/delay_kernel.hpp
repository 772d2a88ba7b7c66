#pragma once

#include <cuda.h>

#include <chrono>
#include <map>

namespace tuner::tracer {

/// Keeps a stream busy while the host queues what follows.
class DelayKernel {
 public:
  /// In the current context.
  void launch(CUstream stream, std::chrono::nanoseconds duration);

  /// Before a context goes.
  void forget() { functions_.clear(); }

 private:
  std::map<CUcontext, CUfunction> functions_;
};

}  // namespace tuner::tracer
