// Gives a new process device memory at the addresses that another had.
#pragma once

#include "tracer/capture/capture.hpp"

namespace tuner::tracer {

/// On the first device, in the current context. The memory holds zeros, and is never freed. Throws
/// Unavailable if there is too little, counting `more_bytes` too.
///
/// The GPU shares the process's addresses, so this returns false if a library or the driver lies
/// there. The system places those anew in each process. Holding the addresses until the driver has
/// started does not help: it never hands out what was taken then.
bool map_buffers(const Capture& capture, std::uint64_t more_bytes);

}  // namespace tuner::tracer
