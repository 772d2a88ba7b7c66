// Asks `tuner trace` which launches it wants, and has their twins made.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "tracer/runtime/cuda/launch_call.hpp"
#include "tracer/runtime/cuda/probed_function.hpp"
#include "tracer/runtime/injected/pending_launches.hpp"

namespace tuner::tracer {

/// That of the current context.
protocol::GpuIdentity current_gpu();

class Selector {
 public:
  struct Known {
    LoadedKernel kernel;
    std::uint64_t binary_hash = 0;
    bool may_be_wanted = true;
  };

  /// Which share of a flight's buffer a launch gets.
  struct BufferSlot {
    PendingLaunch& pending;
    CUstream stream;
    std::size_t index = 0;
    std::size_t count = 1;
    bool in_graph = false;
    bool is_ahead = false;
  };

  Selector(const Channel& channel, Binaries& binaries) : channel_(channel), binaries_(binaries) {}

  /// In the current context.
  Known& identify(CUfunction handle);

  /// Counts a launch, and returns whether it is to be traced.
  protocol::Decision offer(Known& known) const;

  /// Adds the launch to the flight. Nothing if it is refused, which the other side then knows.
  std::optional<ProbedFunction> request(const ObservedLaunch& launch, const Bytes& parameters,
                                        const BufferSlot& slot) const;

  void refuse(const LoadedKernel& kernel, const std::string& reason) const;

  /// Handles are used again after their module is unloaded.
  void forget() { known_.clear(); }

 private:
  const Channel& channel_;
  Binaries& binaries_;
  std::map<std::pair<CUcontext, CUfunction>, Known> known_;
};

}  // namespace tuner::tracer
