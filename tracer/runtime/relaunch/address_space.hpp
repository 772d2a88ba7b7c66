// Maps device memory in a new process at the addresses that the captured process used.
#pragma once

#include <vector>

#include "tracer/capture/capture.hpp"

namespace tuner::tracer {

/// Zeroed memory on the current context's device. Nothing may run when it is destroyed.
class AddressSpace {
 public:
  /// The driver takes address space from the system in blocks of this size.
  static constexpr std::uint64_t reservation_unit_bytes = std::uint64_t{32} << 20;

  AddressSpace() = default;
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;
  ~AddressSpace();

  /// Throws Unavailable if the device has no room for the buffers plus `more_bytes`.
  ///
  /// The GPU shares the process's address space, so this returns false if a library or the driver
  /// occupies the addresses. Their placement is random in each process. Reserving the addresses
  /// until the driver has started does not help: it never hands out a range that was in use then.
  bool map_buffers(const Capture& capture, std::uint64_t more_bytes);

  /// Maps at least these bytes, at the wanted address if that is free. Returns where they are.
  std::uint64_t map_anywhere(AddressRange wanted);

  /// They are sorted, and each buffer lies within one.
  const std::vector<AddressRange>& mappings() const { return mappings_; }

 private:
  std::uint64_t reserve(AddressRange wanted);
  void map(AddressRange range);

  std::vector<AddressRange> reservations_;
  std::vector<AddressRange> mappings_;
};

}  // namespace tuner::tracer
