// Maps device memory in a new process at the addresses that the captured process used.
#pragma once

#include "tracer/capture/capture.hpp"

namespace tuner::tracer {

/// Maps zeroed memory on the first device, in the current context, and never frees it. Throws
/// Unavailable if the device has no room for the buffers plus `more_bytes`.
///
/// The GPU shares the process's address space, so this returns false if a library or the driver
/// occupies the addresses. Their placement is random in each process. Reserving the addresses until
/// the driver has started does not help: it never hands out a range that was in use then.
bool map_buffers(const Capture& capture, std::uint64_t more_bytes);

}  // namespace tuner::tracer
