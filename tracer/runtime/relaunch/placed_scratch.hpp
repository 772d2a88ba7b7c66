#pragma once

#include "tracer/runtime/metrics/scratch_memory.hpp"
#include "tracer/runtime/relaunch/address_space.hpp"

namespace tuner::tracer {

/// Scratch memory at a chosen address. Rewritten binaries hold that address, so a process that
/// replaces a faulted one must use it too. The driver places a `ScratchMemory`, so that one does
/// the clearing and counting, and its contents are copied to and fro.
class PlacedScratch {
 public:
  /// The memory lies elsewhere if `wanted_address` is 0 or taken.
  PlacedScratch(std::uint64_t wanted_address, CUstream stream);

  std::uint64_t address() const { return address_; }

  // These two do what those of `ScratchMemory` do.
  void clear(std::size_t words, bool with_maps) const;
  PrivateLaunch::Counters read(std::size_t words, bool with_maps) const;

 private:
  CUstream stream_;
  AddressSpace space_;
  std::uint64_t address_;
  ScratchMemory mirror_{stream_};
};

}  // namespace tuner::tracer
