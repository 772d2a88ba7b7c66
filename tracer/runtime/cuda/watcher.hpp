// Watches this process's driver calls through CUPTI. That yields the binaries of closed-source
// libraries, which exist only at run time, and lets a probed function replace a launched kernel.
#pragma once

#include <cupti.h>

#include <functional>
#include <string>
#include <string_view>

#include "platform/process/shared_library.hpp"
#include "tracer/runtime/cuda/binaries.hpp"

namespace tuner::tracer {

struct DriverCall {
  CUpti_CallbackId id = 0;
  std::string_view name;
  bool entering = false;
  CUresult result = CUDA_SUCCESS;  ///< Valid only when the call returns.
  /// CUPTI declares the parameters const, but the driver uses what is written here on entry. That
  /// is not guaranteed, so callers check that their probes fired.
  void* parameters = nullptr;

  template <class Parameters>
  Parameters& as() const {
    return *static_cast<Parameters*>(parameters);
  }
};

/// While an instance exists, this thread's driver calls are hidden from the listener.
class OwnCalls {
 public:
  OwnCalls();
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls();
};

/// CUPTI allows one subscriber, so at most one Watcher can exist. Create it before any kernel is
/// loaded.
class Watcher {
 public:
  /// The listener runs on the thread that called the driver, and must not throw.
  using Listener = std::function<void(const DriverCall&)>;

  static std::string cupti_name();

  /// Prefers the traced program's CUPTI, if it is loaded: two copies would not know of each other.
  static SharedLibrary cupti_of_program();

  /// Throws Unavailable if CUPTI already has a subscriber. The message names that tool.
  Watcher(const SharedLibrary& cupti, Listener listener);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  Binaries& binaries() { return binaries_; }

 private:
  static void CUPTIAPI on_event(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void* data);
  void on_call(const DriverCall& call);

  SharedLibrary cupti_;
  Listener listener_;
  Binaries binaries_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
};

}  // namespace tuner::tracer
