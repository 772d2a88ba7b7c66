#pragma once

#include <cuda.h>

#include "tracer/metrics/occupancy.hpp"

namespace tuner::tracer {

/// The function must already be allowed the launch's dynamic shared memory.
Occupancy occupancy_of(CUfunction function, std::uint32_t threads_in_block,
                       std::uint32_t dynamic_shared_bytes);

}  // namespace tuner::tracer
