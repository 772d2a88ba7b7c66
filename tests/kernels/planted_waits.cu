// A saxpy candidate whose waits have known lengths: the first warp keeps the others 20,000 cycles
// at a barrier, then 50,000 at an mbarrier. Its block and grid have three dimensions.
#include <tuner/v1/candidate.hpp>
#include <tuner/v1/hopper.cuh>

__device__ void spin(long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) __nanosleep(200);
}

extern "C" __global__ void planted(const float* x, const float* y, float* z, int64_t count) {
  __shared__ tuner::hopper::MBarrier gate;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  if (thread == 0) gate.init(32);
  if (thread < 32) spin(20000);
  __syncthreads();
  if (thread < 32) {
    spin(50000);
    gate.arrive();
  }
  gate.wait(0);
#pragma unroll 1
  for (int64_t at = block * 256 + thread; at < count; at += 256 * 30) z[at] = 2 * x[at] + y[at];
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  return {.launches = {{.kernel = "planted",
                        .grid = {5, 3, 2},
                        .block = {16, 8, 2},
                        .arguments = {tuner::Pointer{"x"}, tuner::Pointer{"y"}, tuner::Pointer{"z"},
                                      tuner::scalar(shape["count"])}}}};
}
