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

/// Uses the context that is current at construction, which must be idle for `begin` and `end`.
class Checkpoint {
 public:
  Checkpoint(const ObservedLaunch& observed, const LaunchCall& launch);

  CUcontext context() const { return context_; }
  CUdeviceptr page_map() const { return page_map_.address(); }
  Capture& capture() { return capture_; }

  /// Guesses the launch's buffers and copies them. `also` lists any that an earlier guess missed.
  void begin(const std::vector<AddressRange>& also);

  /// Corrects the guess and copies the results. Returns the missed buffers whose inputs the launch
  /// overwrote. If there are any, this checkpoint is useless.
  std::vector<AddressRange> end();

  /// Sends each buffer's chunks from before the launch and then, if it may change, from after the
  /// launch. The program may run meanwhile.
  void upload(const Channel& channel) const;

 private:
  /// Maps a buffer's address to the address of its copy.
  using Copies = std::map<std::uint64_t, CUdeviceptr>;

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
