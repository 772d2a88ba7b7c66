// Doubles x in two persistent launches. In the second, RACY_BLOCK has a race that changes no
// result.
#include <tuner/v1/launch.hpp>

#ifndef RACY_BLOCK
#define RACY_BLOCK (-1)
#endif

constexpr int threads = 512;

__global__ void twice(const float4* x, float4* out, long count, int racy_block) {
  __shared__ float4 tile[threads];
  __shared__ volatile int contested[2];
  if (static_cast<int>(blockIdx.x) == racy_block) contested[0] = contested[0] + threadIdx.x;
  for (long first = long{blockIdx.x} * threads; first < count; first += long{gridDim.x} * threads) {
    tile[threads - 1 - threadIdx.x] = x[first + threads - 1 - threadIdx.x];
    __syncthreads();
    const float4 value = tile[threadIdx.x];
    out[first + threadIdx.x] = {2 * value.x, 2 * value.y, 2 * value.z, 2 * value.w};
    __syncthreads();
  }
}

void launch(const tuner::Call& call) {
  const long half = call["x"].numel() / 8;
  const auto* x = call["x"].data<float4>();
  auto* out = call["out"].data<float4>();
  twice<<<132, threads, 0, call.stream>>>(x, out, half, -1);
  twice<<<132, threads, 0, call.stream>>>(x + half, out + half, half, RACY_BLOCK);
}
