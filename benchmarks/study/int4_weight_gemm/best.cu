// out = x w', with fp16 x [16, width] and out [16, outputs]. The 4-bit weights are packed in words
// [outputs, width / 8], and have fp16 scales [width / 128, outputs].
//
// A block owns block_n rows of w, and streams them through a ring of buffers by cp.async. Each warp
// takes 16 rows as the first operand of mma.sync, and the tokens as the second.
#include <cuda_fp16.h>

#include <tuner/v1/candidate.hpp>
#include <tuner/v1/hopper.cuh>

using tuner::hopper::shared_address;

constexpr int tokens = 16, width = 8192;
constexpr int group_size = 128;
constexpr int block_n = 128, block_k = 256;
constexpr int stages = 4;
constexpr int threads = block_n / 16 * 32;
constexpr int steps = width / block_k;
constexpr int groups = block_k / group_size;
constexpr int token_tiles = tokens / 8;
// A chunk is 16 bytes: 32 weights, or 8 values of x.
constexpr int weight_chunks = block_k / 32, x_chunks = block_k / 8;

struct alignas(128) Stage {
  uint4 weights[block_n][weight_chunks];
  uint4 x[tokens][x_chunks];
  __half scales[groups][block_n];
};

// These swizzles give different banks to the eight lanes that read together.
__device__ int weight_slot(int row, int chunk) { return chunk ^ (row % 2 * 4); }

__device__ int x_slot(int token, int chunk) { return chunk ^ (chunk / 8 % 2) ^ (token % 2 * 2); }

__device__ void copy_chunk(void* destination, const void* source) {
  asm volatile(
      "cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(shared_address(destination)),
      "l"(source)
      : "memory");
}

__device__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int groups_left_in_flight>
__device__ void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(groups_left_in_flight) : "memory");
}

__device__ void load(Stage& stage, int step, const uint4* x, const uint4* packed,
                     const __half* scales, int outputs) {
  const int thread = threadIdx.x, first_row = blockIdx.x * block_n;
#pragma unroll
  for (int i = 0; i < block_n * weight_chunks / threads; ++i) {
    const int index = i * threads + thread;
    const int row = index / weight_chunks, chunk = index % weight_chunks;
    copy_chunk(&stage.weights[row][weight_slot(row, chunk)],
               packed + (first_row + row) * (width / 32) + step * weight_chunks + chunk);
  }
#pragma unroll
  for (int i = 0; i < tokens * x_chunks / threads; ++i) {
    const int index = i * threads + thread;
    const int token = index / x_chunks, chunk = index % x_chunks;
    copy_chunk(&stage.x[token][x_slot(token, chunk)],
               x + token * (width / 8) + step * x_chunks + chunk);
  }
  if (thread < groups * block_n / 8) {
    const int group = thread / (block_n / 8), row = thread % (block_n / 8) * 8;
    copy_chunk(&stage.scales[group][row],
               scales + (step * groups + group) * outputs + first_row + row);
  }
}

/// Turns a word into four pairs of consecutive weights, in fp16.
__device__ void unpack(uint32_t word, uint32_t (&pairs)[4]) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    // 0x6400 is 1024, at which the mantissa counts in ones. Odd pairs lie four bits up in it.
    const uint32_t mask = i % 2 ? 0x00f000f0 : 0x000f000f;
    uint32_t bits = 0;  // NOLINT(misc-const-correctness): the asm writes it.
    asm("lop3.b32 %0, %1, %2, 0x64006400, 0xea;"
        : "=r"(bits)
        : "r"(word >> (i / 2 * 8)), "r"(mask));
    const __half2 pair =
        __hfma2(reinterpret_cast<const __half2&>(bits), __float2half2_rn(i % 2 ? 0.0625f : 1.0f),
                __float2half2_rn(i % 2 ? -72.0f : -1032.0f));
    pairs[i] = reinterpret_cast<const uint32_t&>(pair);
  }
}

__device__ void mma(float (&d)[4], uint4 a, uint2 b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7},"
      " {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

/// The order of a sum's terms is free, so each of the four lanes of a row takes 32 consecutive
/// columns of a group, from both operands.
__device__ void multiply(const Stage& stage, int row, float (&sums)[token_tiles][4]) {
  const int first_token = threadIdx.x % 32 / 4, quarter = threadIdx.x % 4;
#pragma unroll
  for (int group = 0; group < groups; ++group) {
    const int chunk = group * 4 + quarter;
    const uint4 upper = stage.weights[row][weight_slot(row, chunk)];
    const uint4 lower = stage.weights[row + 8][weight_slot(row + 8, chunk)];
    const uint32_t words[4][2] = {
        {upper.x, lower.x}, {upper.y, lower.y}, {upper.z, lower.z}, {upper.w, lower.w}};
    float partial[token_tiles][4] = {};
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      uint32_t a[2][4];
      unpack(words[word][0], a[0]);
      unpack(words[word][1], a[1]);
#pragma unroll
      for (int tile = 0; tile < token_tiles; ++tile) {
        const int token = first_token + tile * 8;
        const uint4 b = stage.x[token][x_slot(token, chunk * 4 + word)];
        mma(partial[tile], {a[0][0], a[1][0], a[0][1], a[1][1]}, {b.x, b.y});
        mma(partial[tile], {a[0][2], a[1][2], a[0][3], a[1][3]}, {b.z, b.w});
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float scale = __half2float(stage.scales[group][row + i / 2 * 8]);
#pragma unroll
      for (int tile = 0; tile < token_tiles; ++tile) sums[tile][i] += partial[tile][i] * scale;
    }
  }
}

extern "C" __global__ void __launch_bounds__(threads, 2)
    int4_weight_gemm(const uint4* x, const uint4* packed, const __half* scales, __half* out,
                     int outputs) {
  extern __shared__ Stage ring[];
#pragma unroll
  for (int step = 0; step < stages - 1; ++step) {
    load(ring[step], step, x, packed, scales, outputs);
    commit_copies();
  }

  const int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
  float sums[token_tiles][4] = {};
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    await_copies<stages - 2>();
    // This also shows that every warp is done with the buffer that is refilled next.
    __syncthreads();
    const int ahead = step + stages - 1;
    if (ahead < steps) load(ring[ahead % stages], ahead, x, packed, scales, outputs);
    commit_copies();
    multiply(ring[step % stages], row, sums);
  }

#pragma unroll
  for (int tile = 0; tile < token_tiles; ++tile) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int token = tile * 8 + threadIdx.x % 4 * 2 + i % 2;
      out[token * outputs + blockIdx.x * block_n + row + i / 2 * 8] =
          __float2half_rn(sums[tile][i]);
    }
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const int outputs = int(shape["outputs"]);
  return {.launches = {{.kernel = "int4_weight_gemm",
                        .grid = {uint32_t(outputs / block_n)},
                        .block = {threads},
                        .shared_bytes = stages * sizeof(Stage),
                        .arguments = {tuner::Pointer{"x"}, tuner::Pointer{"packed"},
                                      tuner::Pointer{"scales"}, tuner::Pointer{"out"},
                                      tuner::scalar(outputs)}}}};
}
