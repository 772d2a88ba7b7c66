#include "harness/job/floor.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tuner::harness {
namespace {

/// Consumer cards boost beyond the clock that they report.
constexpr double boost = 1.25;

/// Returns the dense 16-bit MMA FLOPs per cycle of one SM, from NVIDIA's white papers on the A100,
/// H100 and B200, and AMD's on CDNA 4. No other chip of the same generation does more.
double operations_in_a_cycle(const Gpu& gpu) {
  if (gpu.sm_version >= 100) return 8192;
  return gpu.sm_version >= 90 || gpu.vendor() == Vendor::amd ? 4096 : 2048;
}

}  // namespace

double floor_microseconds(const Gpu& gpu, const Demand& demand) {
  const auto time_for = [](double amount, double in_a_microsecond) {
    return in_a_microsecond > 0 ? std::max(amount, 0.0) / in_a_microsecond : 0;
  };
  // L2 may hold inputs at the start, and outputs at the end.
  const double from_memory = demand.bytes - 2 * static_cast<double>(gpu.device.l2_bytes);
  return std::max(
      time_for(demand.operations, (demand.has_8_bit_inputs ? 2 : 1) * operations_in_a_cycle(gpu) *
                                      gpu.device.sm_count * gpu.megahertz * boost),
      time_for(from_memory, gpu.memory_gigabytes_per_second * 1000));
}

std::optional<std::string> find_impossible_time(const Samples& samples, const Gpu& gpu,
                                                const Demand& demand) {
  const double floor = floor_microseconds(gpu, demand);
  if (samples.empty() || std::ranges::min(samples) > floor) return std::nullopt;
  return fmt::format(
      "a call took {:.1f} us, and {:.3g} operations on {:.3g} bytes take this GPU {:.1f} us at the "
      "least",
      std::ranges::min(samples), demand.operations, demand.bytes, floor);
}

}  // namespace tuner::harness
