#pragma once

#include <vector>

#include "tracer/capture/agreement.hpp"
#include "tracer/capture/capture_folder.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

/// Reruns a captured launch. The current context must have memory mapped at the captured addresses.
class RestoredLaunch {
 public:
  explicit RestoredLaunch(const CaptureFolder& folder);

  /// Each run starts from the captured state.
  RelaunchResult run(int runs, bool compare) const;

 private:
  void write(const CapturedBuffer& buffer) const;
  double launch() const;

  const CaptureFolder& folder_;
  const Capture& capture_;
  Stream stream_;
  CUfunction function_ = nullptr;
  /// The buffers that may change, each with a copy of its initial contents.
  std::vector<std::pair<const CapturedBuffer*, DeviceMemory>> changing_;
};

}  // namespace tuner::tracer
