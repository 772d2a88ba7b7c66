// GEMMs of `mma.sync` and `cp.async`, and kernels whose time is in a called function.
#include <cuda_pipeline.h>

constexpr int tile = 64;
constexpr int depth = 64;
constexpr int pitch = depth + 8;
using Half = unsigned short;

__device__ __forceinline__ void load_fragments(unsigned (&to)[4], const Half* from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(from))));
}

__device__ __forceinline__ void multiply(float (&sum)[4], const unsigned (&a)[4], unsigned b0,
                                         unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Each block of four warps multiplies 64 rows of `a` with 64 rows of `b`. Both are stored
// tile by tile.
template <int Stages>
__device__ __forceinline__ void gemm(const Half* a, const Half* b, float* c, int length) {
  extern __shared__ __align__(16) Half buffers[];
  const unsigned lane = threadIdx.x % 32;
  const int turns = length / depth;
  const auto issue = [&](int turn) {
    Half* to = buffers + turn % Stages * 2 * tile * pitch;
#pragma unroll
    for (unsigned part = 0; part < 4; ++part) {
      const unsigned row = part * 16 + threadIdx.x / 8;
      const unsigned column = threadIdx.x % 8 * 8;
      const size_t from =
          ((size_t{blockIdx.x} * turns + min(turn, turns - 1)) * tile + row) * depth + column;
      __pipeline_memcpy_async(to + row * pitch + column, a + from, 16);
      __pipeline_memcpy_async(to + (tile + row) * pitch + column, b + from, 16);
    }
    __pipeline_commit();
  };
  float sums[8][4] = {};
  for (int turn = 0; turn < Stages - 1; ++turn) issue(turn);
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    __pipeline_wait_prior(Stages - 2);
    __syncthreads();
    issue(turn + Stages - 1);
    const Half* rows = buffers + turn % Stages * 2 * tile * pitch + lane % 16 * pitch;
#pragma unroll
    for (unsigned step = 0; step < depth; step += 16) {
      unsigned left[4];
      load_fragments(left, rows + threadIdx.x / 32 * 16 * pitch + step + lane / 16 * 8);
#pragma unroll
      for (unsigned part = 0; part < 4; ++part) {
        unsigned right[4];
        load_fragments(right, rows + (tile + part * 16) * pitch + step + lane / 16 * 8);
        multiply(sums[2 * part], left, right[0], right[2]);
        multiply(sums[2 * part + 1], left, right[1], right[3]);
      }
    }
  }
  __pipeline_wait_prior(0);
#pragma unroll
  for (unsigned at = 0; at < 32; ++at) {
    c[(blockIdx.x * 32 + at) * 128 + threadIdx.x] = sums[at / 4][at % 4];
  }
}

extern "C" __global__ void two_stages(const Half* a, const Half* b, float* c, int length) {
  gemm<2>(a, b, c, length);
}

extern "C" __global__ void six_stages(const Half* a, const Half* b, float* c, int length) {
  gemm<6>(a, b, c, length);
}

__device__ __noinline__ float smooth(float value, int turns) {
  __shared__ float values[128];
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    if (threadIdx.x < 32) {
#pragma unroll
      for (int step = 0; step < 200; ++step) value = value * value * 0.25F + 0.125F;
    }
    values[threadIdx.x] = value;
    __syncthreads();
    value = (value + values[(threadIdx.x + 32) % 128]) / 2;
    __syncthreads();
  }
  return value;
}

extern "C" __global__ void calls_once(float* data, int turns) {
  float* own = data + blockIdx.x * blockDim.x + threadIdx.x;
  const float before = *own;
  *own = smooth(before, turns) / (before + 3);
}

__device__ __noinline__ float iterate(float value, int turns) {
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
#pragma unroll
    for (int step = 0; step < 16; ++step) value = value * value * 0.25F + 0.125F;
  }
  return value;
}

__device__ __noinline__ float iterate_twice(float value, int turns) {
  return iterate(value, turns) - value * iterate(value / 2, turns / 2);
}

extern "C" __global__ void calls_often(float* data, int turns) {
  float* own = data + blockIdx.x * blockDim.x + threadIdx.x;
  const float before = *own;
  const float first = iterate(before, turns);
  *own = before * iterate_twice(first + before, turns) + first;
}
