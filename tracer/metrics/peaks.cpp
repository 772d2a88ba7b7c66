#include "tracer/metrics/peaks.hpp"

#include <algorithm>
#include <cmath>

#include "platform/json.hpp"

namespace tuner::tracer {
namespace {

double time_of_mix(const StreamTimes& times, double written_share) {
  return written_share <= 0.5
             ? std::lerp(times.read_microseconds, times.copy_microseconds, 2 * written_share)
             : std::lerp(times.copy_microseconds, times.write_microseconds, 2 * written_share - 1);
}

}  // namespace

double Peaks::stream_microseconds(double read_bytes, double written_bytes) const {
  const double bytes = read_bytes + written_bytes;
  if (bytes <= 0) return launch_microseconds;
  double smaller_bytes = 0;
  double smaller_microseconds = launch_microseconds;
  for (const StreamTimes& times : streams) {
    const auto size = static_cast<double>(times.bytes);
    const double microseconds = time_of_mix(times, written_bytes / bytes);
    if (bytes <= size) {
      return std::lerp(smaller_microseconds, microseconds,
                       (bytes - smaller_bytes) / (size - smaller_bytes));
    }
    smaller_bytes = size;
    smaller_microseconds = microseconds;
  }
  if (smaller_bytes <= 0) return launch_microseconds;
  return launch_microseconds + (smaller_microseconds - launch_microseconds) * bytes / smaller_bytes;
}

double Peaks::dram_bytes_per_second() const {
  if (streams.empty() || streams.back().copy_microseconds <= 0) return 0;
  return 1e6 * static_cast<double>(streams.back().bytes) / streams.back().copy_microseconds;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StreamTimes, bytes, read_microseconds, copy_microseconds,
                                   write_microseconds)
TUNER_JSON(Peaks, launch_microseconds, streams, l2_bytes, l2_bytes_per_second,
           fp32_flops_per_second, fp64_flops_per_second, special_operations_per_second,
           tensor_flops_per_second, sm_megahertz)

}  // namespace tuner::tracer
