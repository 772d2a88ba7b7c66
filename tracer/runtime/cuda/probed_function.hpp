// A probed kernel, which is loaded beside the original kernel and launched in its place.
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

/// How many blocks of this function an SM can hold, with the launch's shape and shared memory.
std::uint32_t resident_blocks(CUfunction function, const ObservedLaunch& launch);

CUdeviceptr address_of(CUmodule module, const std::string& name);

/// Returns the attributes that a program can set on a kernel, keyed by CUfunction_attribute.
std::map<int, int> settable_attributes(CUfunction function);

/// Sets only the attributes that differ, since some are fixed at compile time.
void set_attributes(CUfunction function, const std::map<int, int>& wanted);

/// Returns the launch's shape, including any cluster size that the kernel itself requires.
LaunchShape whole_shape(const ObservedLaunch& launch);

/// Returns how many warps of the probed kernel must fit on an SM. If the original's blocks are all
/// resident at once, they may wait for one another, and so must all stay resident.
std::uint32_t warps_to_hold(const ObservedLaunch& launch);

/// A second module would have its own `__device__` and `__constant__` data, and silently compute
/// different results. So this one uses the original's variables and a copy of its constants.
class ProbedFunction {
 public:
  struct Copy {
    CUdeviceptr to = 0;
    CUdeviceptr from = 0;
    std::size_t bytes = 0;
  };

  /// Throws if the probed kernel cannot run with this launch's configuration, or if an SM holds
  /// fewer than `least_warps` of it.
  ProbedFunction(const ObservedLaunch& launch, const Bytes& probed_cubin,
                 std::uint32_t least_warps);
  ProbedFunction(const ObservedLaunch& launch, const Bytes& probed_cubin)
      : ProbedFunction(launch, probed_cubin, warps_to_hold(launch)) {}

  CUfunction function() const { return function_; }
  double occupancy_lost_percent() const { return occupancy_lost_percent_; }

  /// These copies must be queued in the launch's stream before each launch.
  const std::vector<Copy>& constants() const { return constants_; }
  void copy_constants(CUstream stream) const;

 private:
  CUfunction function_ = nullptr;
  std::vector<Copy> constants_;
  double occupancy_lost_percent_ = 0;
};

}  // namespace tuner::tracer
