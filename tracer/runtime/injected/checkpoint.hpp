// The device's side of a capture: copies of a launch's buffers, made before and after it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "platform/process/channel.hpp"
#include "tracer/capture/guess.hpp"
#include "tracer/runtime/cuda/driver.hpp"
#include "tracer/runtime/cuda/launch_call.hpp"
#include "tracer/runtime/cuda/probed_function.hpp"

namespace tuner::tracer {

/// In the context that is current when it is made. That must be idle for `begin` and `end`.
class Checkpoint {
 public:
  Checkpoint(const ObservedLaunch& observed, const LaunchCall& launch);

  CUcontext context() const { return context_; }
  CUdeviceptr page_map() const { return page_map_.address(); }
  Capture& capture() { return capture_; }

  /// Guesses the buffers, and copies them. `also` are those that an earlier guess missed.
  void begin(const std::vector<AddressRange>& also);

  /// Corrects the guess, and copies the results. Returns the buffers that the guess should have
  /// had: unless there are none, this checkpoint is useless.
  std::vector<AddressRange> end();

  /// Each buffer's chunks: as it was, and then, if it may change, as it became. The program may
  /// run meanwhile.
  void upload(const Channel& channel) const;

 private:
  /// From an original's address to its copy's.
  using Copies = std::map<std::uint64_t, CUdeviceptr>;

  Bytes read(AddressRange range) const;
  void copy(const std::vector<std::pair<AddressRange, Copies*>>& wanted);

  CUcontext context_ = current_context();
  LoadedKernel kernel_;
  Stream stream_;
  DeviceMemory page_map_;
  Capture capture_;
  Guess guess_;
  std::vector<DeviceMemory> blocks_;
  Copies before_;
  Copies after_;
};

}  // namespace tuner::tracer
