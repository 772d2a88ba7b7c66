#pragma once

#include <vector>

#include "tracer/capture/capture.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

/// A second copy, on the GPU, of all of a capture's memory, since a rewritten kernel may write to
/// any of it.
class SavedInputs {
 public:
  /// Queues the copy. `mappings` must be sorted, and each buffer must lie within one.
  SavedInputs(const Capture& capture, const std::vector<AddressRange>& mappings, CUstream stream);

  // These two queue what `Turns` describes.
  void restore() const { put_back(all_); }
  void reset() const { put_back(small_); }

  bool has_small_buffers() const { return !small_.empty(); }

 private:
  struct Saved {
    AddressRange original;
    CUdeviceptr copy = 0;
  };

  void put_back(const std::vector<Saved>& parts) const;

  CUstream stream_;
  DeviceMemory memory_;
  std::vector<Saved> all_;
  std::vector<Saved> small_;
};

}  // namespace tuner::tracer
