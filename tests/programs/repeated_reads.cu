// Three kernels over 256 MiB, which no L2 holds. Two load each value four times.
#include <cstdio>

constexpr int blocks = 512, threads = blocks * 256, steps = 128;

/// Each block reads `steps_in_tile` steps `passes` times before it goes on.
__device__ __forceinline__ void sum(const float4* in, float* out, int passes, int steps_in_tile) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  float total = 0;
  for (int tile = 0; tile < steps; tile += steps_in_tile) {
#pragma unroll 1
    for (int pass = 0; pass < passes; ++pass) {
#pragma unroll 8
      for (int step = tile; step < tile + steps_in_tile; ++step) {
        // Each pass takes another lane's value, so that the compiler keeps its loads.
        const float4 v = in[step * threads + (thread ^ pass)];
        total += v.x + v.y + v.z + v.w;
      }
    }
  }
  out[thread] = total;
}

extern "C" __global__ void far_apart(const float4* in, float* out) { sum(in, out, 4, steps); }
extern "C" __global__ void close_together(const float4* in, float* out) { sum(in, out, 4, 1); }
extern "C" __global__ void once(const float4* in, float* out) { sum(in, out, 1, steps); }

int main() {
  float4* in = nullptr;
  float* out = nullptr;
  cudaMalloc(&in, sizeof(float4) * threads * steps);
  cudaMalloc(&out, sizeof(float) * threads);
  cudaMemset(in, 1, sizeof(float4) * threads * steps);
  far_apart<<<blocks, 256>>>(in, out);
  close_together<<<blocks, 256>>>(in, out);
  once<<<blocks, 256>>>(in, out);
  const cudaError_t status = cudaDeviceSynchronize();
  std::puts(cudaGetErrorString(status));
  return status == cudaSuccess ? 0 : 1;
}
