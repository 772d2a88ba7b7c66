// A probed kernel, loaded beside its original so that it can be launched in that one's place.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <map>
#include <vector>

#include "tracer/model/records.hpp"
#include "tracer/runtime/cuda/binaries.hpp"

namespace tuner::tracer {

struct ObservedLaunch {
  LoadedKernel kernel;
  LaunchShape shape;
  std::uint32_t shared_bytes = 0;
};

CUdeviceptr address_of(CUmodule module, const std::string& name);

/// All that a program can set on a kernel, by CUfunction_attribute.
std::map<int, int> settable_attributes(CUfunction function);

/// Only those that differ are set, since some are fixed.
void set_attributes(CUfunction function, const std::map<int, int>& wanted);

/// With the cluster that the kernel itself may prescribe.
LaunchShape whole_shape(const ObservedLaunch& launch);

/// How many warps an SM must still hold. Blocks that all fit at once may wait for one another.
std::uint32_t warps_to_hold(const ObservedLaunch& launch);

/// A second module would have `__device__` and `__constant__` data of its own, and silently compute
/// something else. The twin uses the original's variables, and gets a copy of its constants.
class ProbedFunction {
 public:
  struct Copy {
    CUdeviceptr to = 0;
    CUdeviceptr from = 0;
    std::size_t bytes = 0;
  };

  /// Throws if it cannot take the launch.
  ProbedFunction(const ObservedLaunch& launch, const Bytes& probed_cubin);

  CUfunction function() const { return function_; }
  double occupancy_lost_percent() const { return occupancy_lost_percent_; }

  /// To be made before each launch, in its stream's order.
  const std::vector<Copy>& constants() const { return constants_; }
  void copy_constants(CUstream stream) const;

 private:
  CUfunction function_ = nullptr;
  std::vector<Copy> constants_;
  double occupancy_lost_percent_ = 0;
};

}  // namespace tuner::tracer
