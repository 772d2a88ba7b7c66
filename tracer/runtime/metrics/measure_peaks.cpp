#include "tracer/runtime/metrics/measure_peaks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "platform/hash.hpp"
#include "platform/json.hpp"
#include "tracer/runtime/metrics/burst_timer.hpp"
#include "tracer/runtime/metrics/kernel_work.hpp"
#include "tracer/runtime/protocol/peaks_cache.hpp"

namespace tuner::tracer {
namespace {

constexpr std::uint64_t smallest_stream_bytes = std::uint64_t{256} << 10;
constexpr std::uint64_t largest_stream_bytes = std::uint64_t{1} << 30;

struct StreamShape {
  std::uint32_t unroll = 1;
  std::uint32_t threads = 0;
  bool is_persistent = false;  ///< Otherwise each block takes one tile.
};

constexpr auto stream_shapes = std::to_array<StreamShape>(
    {{1, 256}, {2, 512}, {4, 128}, {4, 512, true}, {2, 1024, true}, {8, 256}});

/// The rate falls steeply around the size of L2, so the sizes lie closer there.
std::vector<std::uint64_t> stream_sizes(std::uint64_t most_bytes) {
  std::vector<std::uint64_t> sizes;
  for (std::uint64_t bytes = smallest_stream_bytes; bytes <= most_bytes; bytes *= 2) {
    sizes.push_back(bytes);
  }
  for (const std::uint64_t mebibytes : {20U, 24U, 28U, 36U, 40U, 48U, 56U, 80U, 96U}) {
    if (mebibytes << 20 <= most_bytes) sizes.push_back(mebibytes << 20);
  }
  std::ranges::sort(sizes);
  return sizes;
}

std::uint64_t affordable_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  TUNER_CUDA(cuMemGetInfo, &free, &total);
  return std::clamp<std::uint64_t>(std::bit_floor(free / 4 * 3), smallest_stream_bytes,
                                   largest_stream_bytes);
}

/// The tensor cores of the data-centre Blackwells reach their peak only with tcgen05.
bool can_reach_tensor_peak() {
  const std::uint32_t major = device_sm_version() / 10;
  return major <= 9 || major == 12;
}

class PeakMeter {
 public:
  Peaks measure() {
    Peaks peaks;
    peaks.l2_bytes = device_attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    // Arithmetic comes first, since it brings an idle GPU's clocks up.
    constexpr double fma_flops = 2.0 * kernel_work::operations_of_thread;
    peaks.fp64_flops_per_second = rate("fp64_rate", fma_flops);
    peaks.special_operations_per_second = rate("special_rate", kernel_work::operations_of_thread);
    peaks.sm_megahertz = first_value<float>();
    peaks.fp32_flops_per_second = rate("fp32_rate", fma_flops);
    peaks.launch_microseconds = timer_.launch_microseconds();
    StreamTimes last;
    for (const std::uint64_t bytes : stream_sizes(memory_.bytes())) {
      peaks.streams.push_back(last = time_streams(bytes, last));
    }
    const std::uint64_t cached_bytes = std::clamp<std::uint64_t>(
        std::bit_floor(peaks.l2_bytes / 4), smallest_stream_bytes, memory_.bytes());
    peaks.l2_bytes_per_second =
        rate("l2_rate", kernel_work::l2_loads_of_thread * kernel_work::access_bytes,
             accesses_in(cached_bytes));
    // The tensor cores come last, since their power draw can lower the clocks.
    if (can_reach_tensor_peak()) {
      peaks.tensor_flops_per_second = rate("tensor_rate", kernel_work::tensor_flops_of_thread);
    }
    return peaks;
  }

  bool has_full_size() const { return memory_.bytes() == largest_stream_bytes; }

  /// Whether another process takes turns on the GPU. The watch outlasts several time slices.
  bool sees_other_process() const {
    constexpr std::uint64_t watch_nanoseconds = 10'000'000;
    constexpr std::uint64_t least_turn_nanoseconds = 200'000;
    OwnKernel("find_longest_pause")
        .launch(1, 1, stream_.handle(), watch_nanoseconds, memory_.address());
    return first_value<std::uint64_t>() > least_turn_nanoseconds;
  }

 private:
  static std::uint32_t accesses_in(std::uint64_t bytes) {
    return static_cast<std::uint32_t>(bytes / kernel_work::access_bytes);
  }

  template <class Value>
  Value first_value() const {
    std::array<char, sizeof(Value)> bytes{};
    stream_.read(memory_.address(), bytes);
    return std::bit_cast<Value>(bytes);
  }

  /// Returns the best rate of a kernel that fills the GPU, with launches of about a millisecond.
  double rate(const std::string& name, double work_of_thread, std::uint32_t accesses = 0) {
    constexpr double wanted_microseconds = 1000;
    constexpr int tries = 4;
    constexpr std::uint32_t threads = kernel_work::threads_in_block;
    const OwnKernel kernel(name);
    const std::uint32_t blocks = kernel.resident_blocks(threads);
    std::uint32_t iterations = 4;
    double best = 0;
    for (int count = 0; count < tries; ++count) {
      const double microseconds = timer_.burst_microseconds(
          [&] {
            kernel.launch(blocks, threads, stream_.handle(), iterations, memory_.address(),
                          accesses);
          },
          wanted_microseconds);
      if (microseconds <= 0) break;
      best = std::max(best, 1e6 * work_of_thread * iterations * blocks * threads / microseconds);
      iterations = static_cast<std::uint32_t>(
          std::clamp(iterations * wanted_microseconds / microseconds, 1.0, 1e5));
    }
    return best;
  }

  /// Returns the time of the fastest shape.
  double time_stream(const char* verb, CUdeviceptr to, std::uint32_t accesses,
                     double expected_microseconds) {
    double best = std::numeric_limits<double>::max();
    for (const StreamShape& shape : stream_shapes) {
      const OwnKernel kernel(fmt::format("{}_{}", verb, shape.unroll));
      std::uint32_t blocks = accesses / (shape.unroll * shape.threads);
      if (shape.is_persistent) blocks = std::min(blocks, kernel.resident_blocks(shape.threads));
      const auto launch = [&] {
        kernel.launch(blocks, shape.threads, stream_.handle(), memory_.address(), to, accesses);
      };
      best = std::min(best, timer_.burst_microseconds(launch, expected_microseconds));
    }
    return best;
  }

  StreamTimes time_streams(std::uint64_t bytes, const StreamTimes& smaller) {
    // Overstating the time shortens the bursts, which keeps the whole measurement short.
    const double expected = 3 * smaller.copy_microseconds;
    const CUdeviceptr start = memory_.address();
    StreamTimes times{.bytes = bytes};
    // Writing comes first, since it leaves varied data for the others to read.
    times.write_microseconds = time_stream("write", start, accesses_in(bytes), expected);
    times.copy_microseconds =
        time_stream("copy", start + bytes / 2, accesses_in(bytes / 2), expected);
    times.read_microseconds = time_stream("read", start, accesses_in(bytes), expected);
    return times;
  }

  Stream stream_;
  BurstTimer timer_{stream_.handle()};
  DeviceMemory memory_{affordable_bytes()};
};

/// The key includes our kernels, since better ones reach higher peaks.
Path peaks_file() {
  int driver_version = 0;
  TUNER_CUDA(cuDriverGetVersion, &driver_version);
  const std::string gpu =
      fmt::format("{} {} {}", device_name(),
                  device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), driver_version);
  return peaks_cache_folder() / (hash_of_parts({gpu, OwnKernel::binary()}) + ".json");
}

std::optional<Peaks> cached_peaks() {
  try {
    return parse_json(read_file(peaks_file())).get<Peaks>();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

/// Returns false if the cache cannot be written, which costs only another measurement.
bool cache_peaks(const Peaks& peaks) {
  try {
    create_directories(peaks_cache_folder());
    write_file(peaks_file(), dump(peaks));
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

Peaks measure_peaks() {
  if (auto peaks = cached_peaks()) return *std::move(peaks);
  PeakMeter meter;
  const bool was_shared = meter.sees_other_process();
  Peaks peaks = meter.measure();
  if (meter.has_full_size() && !was_shared && !meter.sees_other_process()) cache_peaks(peaks);
  return peaks;
}

}  // namespace tuner::tracer
