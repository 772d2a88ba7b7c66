// As many instructions as STEPS asks for, with loads and barriers among them.
#include <tuner/v1/hip.hpp>

extern "C" __global__ void long_kernel(float* data) {
  __shared__ float shared[256];
  float value = data[threadIdx.x];
#pragma unroll
  for (uint32_t step = 0; step < STEPS; ++step) {
    shared[threadIdx.x] = value * data[threadIdx.x + 256 * step];
    __syncthreads();
#pragma unroll
    for (uint32_t term = 0; term < 16; ++term) value = value * value + shared[threadIdx.x ^ term];
    __syncthreads();
  }
  data[threadIdx.x] = value;
}
