// Asks `tuner trace` which launches to trace, and requests their probed functions.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "tracer/runtime/cuda/launch_call.hpp"
#include "tracer/runtime/cuda/probed_function.hpp"
#include "tracer/runtime/injected/pending_launches.hpp"

namespace tuner::tracer {

/// Identifies the current context's GPU.
protocol::GpuIdentity current_gpu();

class Selector {
 public:
  struct Known {
    LoadedKernel kernel;
    std::uint64_t binary_hash = 0;
    bool may_be_wanted = true;
  };

  /// The part of a pending launch's buffer that one kernel gets.
  struct BufferSlot {
    PendingLaunch& pending;
    CUstream stream;
    std::size_t index = 0;
    std::size_t count = 1;
    bool in_graph = false;
    bool is_ahead = false;
  };

  Selector(const Channel& channel, Binaries& binaries) : channel_(channel), binaries_(binaries) {}

  /// Looks the handle up in the current context.
  Known& identify(CUfunction handle);

  /// Counts a launch, and returns whether it is to be traced.
  protocol::Decision offer(Known& known) const;

  /// Adds the launch to `slot.pending`. Returns nothing on a refusal, which the server is told of.
  std::optional<ProbedFunction> request(const ObservedLaunch& launch, const Bytes& parameters,
                                        const BufferSlot& slot) const;

  void refuse(const LoadedKernel& kernel, const std::string& reason) const;

  /// Call before a module is unloaded, since the driver reuses its handles.
  void forget() { known_.clear(); }

 private:
  const Channel& channel_;
  Binaries& binaries_;
  std::map<std::pair<CUcontext, CUfunction>, Known> known_;
};

}  // namespace tuner::tracer
