// Where each SM lies on the chip at hand, as `tuner topology` measures it. A kernel gets this as a
// `const __grid_constant__ tuner::ChipMap` where its plan has `tuner::Chip{}` for an argument.
#pragma once

#include <cstdint>

namespace tuner::inline v1 {

/// Use it for speed alone. Where the chip was not measured, as in an exported launcher, it has the
/// values below: one group and one partition.
struct ChipMap {
  static constexpr std::uint32_t most_sms = 256;
  std::uint32_t groups = 1;
  std::uint32_t partitions = 1;
  /// Two addresses in one page of 2 MiB have the same partition if they differ in an even number of
  /// these bits. 0 if unknown.
  std::uint32_t partition_mask = 0;
  // NOLINTBEGIN(modernize-avoid-c-arrays): device code cannot call std::array's members.
  /// Both are indexed by `%smid`. The SMs whose group is unknown share the last.
  std::uint8_t group[most_sms]{};
  std::uint8_t partition[most_sms]{};
  // NOLINTEND(modernize-avoid-c-arrays)
};

}  // namespace tuner::inline v1
