// A common view of the driver's kernel launch calls.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tracer/model/records.hpp"
#include "tracer/runtime/cuda/watcher.hpp"

namespace tuner::tracer {

struct LaunchCall {
  CUfunction* function = nullptr;  ///< Points into the call's parameters, to allow a swap.
  LaunchShape shape;
  std::uint32_t shared_bytes = 0;
  CUstream stream = nullptr;
  void** arguments = nullptr;
  void** extra = nullptr;
  std::array<std::uint32_t, 3> cluster{};  ///< Zeros if the call names none.
  bool cooperative = false;
  std::span<const CUlaunchAttribute> attributes{};
};

std::optional<LaunchCall> as_launch(const DriverCall& call);

/// `node` must outlive the result.
LaunchCall as_launch(CUDA_KERNEL_NODE_PARAMS& node);

/// Resolves the null stream, which means the per-thread default stream in `_ptsz` calls.
CUstream stream_in(const DriverCall& call, CUstream given);

bool launches_graph(const DriverCall& call);
bool unloads_code(const DriverCall& call);
bool may_end_context(const DriverCall& call);

/// Returns false for a stream that is capturing a graph or is invalid.
bool executes_immediately(CUstream stream);

struct ParameterPlace {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

std::vector<ParameterPlace> parameter_layout(CUfunction function);

/// The arguments, laid out as the kernel sees them.
Bytes parameter_bytes(CUfunction function, const LaunchCall& launch);

}  // namespace tuner::tracer
