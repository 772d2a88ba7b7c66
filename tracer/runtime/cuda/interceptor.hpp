#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "tracer/runtime/cuda/probed_function.hpp"

namespace tuner::tracer {

struct DriverCall;
class Watcher;

/// Receives a launch's stream, just before the launch is queued and again just after.
using LaunchMark = std::function<void(CUstream)>;

/// A kernel to run in place of one launch of a sequence.
struct Substitute {
  std::size_t launch = 0;
  CUfunction function = nullptr;  ///< If this is null, the launch keeps its kernel.
  const LaunchMark* mark = nullptr;
};

/// Observes and replaces the launches of a library that this process calls from one thread.
class Interceptor {
 public:
  /// Throws Unavailable if CUPTI is missing or already has a subscriber.
  Interceptor();
  Interceptor(const Interceptor&) = delete;
  Interceptor& operator=(const Interceptor&) = delete;
  ~Interceptor();

  /// Runs `work`, and returns the launches that it asked for.
  std::vector<ObservedLaunch> observe(const std::function<void()>& work,
                                      Substitute substitute = {});

 private:
  void on_call(const DriverCall& call);

  bool observing_ = false;
  Substitute substitute_;
  std::exception_ptr error_;  ///< From the mark, since nothing may be thrown through CUPTI.
  std::vector<ObservedLaunch> launches_;
  std::unique_ptr<Watcher> watcher_;
};

}  // namespace tuner::tracer
