// The least time that a kernel's necessary work takes on this GPU.
#pragma once

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

enum class LimitKind : std::uint8_t { memory, tensor, compute, launch };

constexpr auto names(LimitKind /*tag*/) {
  return std::array{"memory", "tensor", "compute", "launch"};
}

struct Limit {
  LimitKind kind = LimitKind::memory;
  double share_of_peak = 0;  ///< The least time, divided by the kernel's time. At most 1.

  // These place the kernel on a roofline. The peaks are the rates for this size and these types.
  double microseconds = 0;  ///< The kernel's time.
  double bytes = 0;
  double flops = 0;
  double peak_bytes_per_second = 0;
  double peak_flops_per_second = 0;

  /// A difference this small is within what two good kernels differ by.
  bool is_reached() const { return share_of_peak >= 0.9; }
};

/// Returns nothing for a trace without metrics, or if the bytes that TMA moves matter and are
/// unknown.
std::optional<Limit> find_limit(const Trace& trace);

}  // namespace tuner::tracer
