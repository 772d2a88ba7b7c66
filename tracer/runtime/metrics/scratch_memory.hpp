#pragma once

#include <optional>

#include "tracer/metrics/private_launch.hpp"
#include "tracer/metrics/scratch.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

/// The GPU memory that tracer/metrics/scratch.hpp lays out. Failures throw std::runtime_error.
/// Freeing it waits for the GPU, so after a hang the process must exit without destroying it.
class ScratchMemory {
 public:
  /// Allocates in the current context, and queues the filler. All work goes into `stream`.
  explicit ScratchMemory(CUstream stream);

  /// Uses `scratch::total_bytes` that the caller has mapped at `address`.
  ScratchMemory(CUstream stream, std::uint64_t address);

  std::uint64_t address() const { return address_; }

  /// Queues the clearing of the first `words` counters, and of the sector maps if asked.
  void clear(std::size_t words, bool with_maps) const;

  /// Waits with no time-out, so the counting launch must have ended.
  PrivateLaunch::Counters read(std::size_t words, bool with_maps) const;

 private:
  void write_filler() const;
  void copy_to_host(CUdeviceptr from, std::span<std::uint32_t> to) const;
  std::uint64_t touched_bytes(scratch::SectorMap map) const;

  CUstream stream_;
  std::optional<DeviceMemory> allocation_;
  std::uint64_t address_ = 0;
  DeviceMemory total_{sizeof(std::uint32_t)};
};

}  // namespace tuner::tracer
