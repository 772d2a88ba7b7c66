// The best rates that small kernels of ours reached on one GPU.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <vector>

namespace tuner::tracer {

/// One launch of the fastest streaming kernel over some bytes, in a burst of such launches. So the
/// times include the launch, and a size that fits in L2 runs at L2's rate.
struct StreamTimes {
  std::uint64_t bytes = 0;  ///< Those read plus those written.
  double read_microseconds = 0;
  double copy_microseconds = 0;
  double write_microseconds = 0;
};

/// An FMA counts as two operations. A rate is 0 if it was not measured.
struct Peaks {
  double launch_microseconds = 0;    ///< One launch of an empty kernel, in a burst.
  std::vector<StreamTimes> streams;  ///< By rising size, to well beyond L2's.
  std::uint64_t l2_bytes = 0;
  double l2_bytes_per_second = 0;  ///< Repeated reads that miss L1 and hit L2.
  double fp32_flops_per_second = 0;
  double fp64_flops_per_second = 0;
  double special_operations_per_second = 0;  ///< Lanes of MUFU.EX2.
  double tensor_flops_per_second = 0;  ///< Dense 16-bit MMAs on random data, by the fastest kind.
  double sm_megahertz = 0;             ///< The SM clock under a light load.

  /// The least time in which one launch reads and writes these bytes, once each.
  double stream_microseconds(double read_bytes, double written_bytes) const;

  /// The rate of the largest copy.
  double dram_bytes_per_second() const;
};

void to_json(nlohmann::json& json, const Peaks& value);
void from_json(const nlohmann::json& json, Peaks& value);

}  // namespace tuner::tracer
