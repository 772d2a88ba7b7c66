// Watches this process's driver calls through CUPTI. That yields the binaries of closed libraries,
// which exist only at run time, and lets a probed twin be launched in a kernel's place.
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
  CUresult result = CUDA_SUCCESS;  ///< On leaving.
  /// CUPTI declares them const, yet the driver uses what is written here on entering. Callers check
  /// that their probes fired.
  void* parameters = nullptr;

  template <class Parameters>
  Parameters& as() const {
    return *static_cast<Parameters*>(parameters);
  }
};

/// While one lives, the calls of its thread are our own, and no listener hears of them.
class OwnCalls {
 public:
  OwnCalls();
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls();
};

/// CUPTI takes one subscriber, so there is one of these at most. Make it before any kernel is
/// loaded.
class Watcher {
 public:
  /// It runs on the caller's thread, and must not throw.
  using Listener = std::function<void(const DriverCall&)>;

  static std::string cupti_name();

  /// Inside someone's program: its own copy, if it has one, since two would not know of each other.
  static SharedLibrary cupti_of_program();

  /// Throws Unavailable if CUPTI is taken, with the name of the tool that has it.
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
