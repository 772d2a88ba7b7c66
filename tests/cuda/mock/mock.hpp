// A stand-in for the CUDA driver and CUPTI, with as much as `trace`, `capture` and `relaunch` call.
// Its memory is the host's, and whatever is launched computes tests/programs/blend.cu there. So it
// shows what happens around a launch, and nothing of the probe's code or of a real driver.
#pragma once

#include <cuda.h>

#include <cstddef>

#include "platform/files.hpp"

namespace tuner::test::mock {

template <class T, class Value>
CUresult answer(T* place, Value value) {
  *place = static_cast<T>(value);
  return CUDA_SUCCESS;
}

template <class T = char>
T* on_host(CUdeviceptr address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// 0 if there is none of that size.
CUdeviceptr find_allocation(std::size_t bytes);

Path file_beside_library(const Path& name);

/// What an event says once a launch has faulted or hung.
CUresult launch_status();

}  // namespace tuner::test::mock

/// Other threads than the first can read nothing until `cuCtxSynchronize`, as over a slow bus.
extern "C" std::size_t mock_bytes_read_by_host();
