#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/runtime/driver.hpp"
#include "tracer/trace/summariser.hpp"

namespace tuner::tracer {

/// The device memory that probes write to, shared out anew for each traced launch.
class RecordBuffer {
 public:
  explicit RecordBuffer(std::size_t bytes);

  /// The largest rings that fit; nothing if the launch has too many warps.
  std::optional<RingLayout> lay_out(std::uint64_t blocks, std::uint32_t threads_per_block) const;

  static void clear(const RingLayout& rings, CUstream stream);

  /// Call once the launch has ended.
  void read(const RingLayout& rings, Summariser& summariser);

 private:
  void copy_starts(const RingLayout& rings, std::size_t first_warp, std::size_t warps,
                   std::size_t slots);

  DeviceMemory memory_;
  std::vector<Record> host_;
};

}  // namespace tuner::tracer
