// The work that one iteration of each kernel in kernels.cu does, so that the host can form a rate.
#pragma once

namespace tuner::tracer::kernel_work {

/// Of each kernel that takes a number of iterations.
constexpr unsigned threads_in_block = 256;

constexpr unsigned operations_of_thread = 256;  ///< FMAs, or special functions.
constexpr unsigned l2_loads_of_thread = 8;
constexpr unsigned access_bytes = 16;
constexpr unsigned tensor_flops_of_thread = 32768;

}  // namespace tuner::tracer::kernel_work
