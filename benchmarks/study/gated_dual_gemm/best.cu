// out = silu(x gate') * (x up'), with bf16 x [tokens, width], and gate and up [hidden, width].
//
// A persistent block computes tiles of 128 by 128. One producer thread streams x and both weights
// into a ring of buffers by TMA. Each of two consumer warpgroups owns 64 of the rows.
#include <cuda_bf16.h>

#include <tuner/v1/candidate.hpp>
#include <tuner/v1/hopper.cuh>

using namespace tuner::hopper;

constexpr int width = 2048, hidden = 1408;
constexpr int block_m = 128, block_n = 128;
constexpr int block_k = 64;  // The 128-byte swizzle spans 64 values.
constexpr int stages = 4;
constexpr int consumers = block_m / 64;
constexpr int threads = 128 * (consumers + 1);
constexpr int tiles_across = hidden / block_n;
constexpr int steps = width / block_k;

/// The rows of `gate` come first in `weights`, and those of `up` follow.
struct alignas(1024) Stage {
  __nv_bfloat16 x[block_m][block_k], weights[2 * block_n][block_k];
};

struct Shared {
  Stage ring[stages];
  MBarrier full[stages], empty[stages];
};

struct Tile {
  int row, column;
};

__device__ Tile find_tile(int number) {
  return {number / tiles_across * block_m, number % tiles_across * block_n};
}

__device__ void produce(Shared& shared, const CUtensorMap& x, const CUtensorMap& gate,
                        const CUtensorMap& up, int tiles_down) {
  uint32_t turn = 0;
  for (int number = blockIdx.x; number < tiles_down * tiles_across; number += gridDim.x) {
    const Tile tile = find_tile(number);
#pragma unroll 1
    for (int step = 0; step < steps; ++step, ++turn) {
      Stage& stage = shared.ring[turn % stages];
      MBarrier& full = shared.full[turn % stages];
      shared.empty[turn % stages].wait((turn / stages + 1) % 2);
      full.arrive_expecting(sizeof(Stage));
      tma_load_2d(stage.x, x, full, step * block_k, tile.row);
      tma_load_2d(stage.weights[0], gate, full, step * block_k, tile.column);
      tma_load_2d(stage.weights[block_n], up, full, step * block_k, tile.column);
    }
  }
}

__device__ void release(Shared& shared, uint32_t turn) {
  if (threadIdx.x % 32 == 0) shared.empty[turn % stages].arrive();
}

__device__ void multiply(Shared& shared, int group, uint32_t& turn, float (&sums)[block_n]) {
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ++turn) {
    const Stage& stage = shared.ring[turn % stages];
    shared.full[turn % stages].wait(turn / stages % 2);
    const uint64_t a = swizzled_matrix(stage.x[group * 64]);
    const uint64_t b = swizzled_matrix(stage.weights);
    pin(sums);
    wgmma_begin();
#pragma unroll
    for (int slice = 0; slice < block_k / 16; ++slice) {
      wgmma_bf16(sums, a + slice * 2, b + slice * 2, step > 0 || slice > 0);
    }
    wgmma_commit();
    wgmma_wait<1>();
    if (step > 0) release(shared, turn - 1);
  }
  wgmma_wait<0>();
  pin(sums);
  release(shared, turn - 1);
}

__device__ float swiglu(float gate, float up) {
  return __fdividef(gate, 1.0f + __expf(-gate)) * up;
}

/// Returns the outputs for accumulators `i` and `i + 1`, as two bf16 values.
__device__ uint32_t gated_pair(const float (&sums)[block_n], int i) {
  const float* gate = sums + i;
  const float* up = gate + block_n / 2;
  const __nv_bfloat162 pair = __floats2bfloat162_rn(swiglu(gate[0], up[0]), swiglu(gate[1], up[1]));
  return reinterpret_cast<const uint32_t&>(pair);
}

/// In wgmma's layout a thread holds pairs of columns, 8 apart, in two rows, 8 apart. Neighbouring
/// lanes exchange pairs, so that four lanes fill a 32-byte sector.
__device__ void store(const float (&sums)[block_n], Tile tile, int group, __nv_bfloat16* out) {
  const int lane = threadIdx.x % 32;
  const bool odd = lane % 2;
  const int row = tile.row + group * 64 + threadIdx.x / 32 % 4 * 16 + lane / 4;
  __nv_bfloat16* first = out + size_t(row) * hidden + tile.column + lane % 2 * 8 + (lane & 2) * 2;
#pragma unroll
  for (int part = 0; part < block_n / 16; ++part) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint32_t left = gated_pair(sums, part * 8 + half * 2);
      const uint32_t right = gated_pair(sums, part * 8 + half * 2 + 4);
      const uint32_t other = __shfl_xor_sync(~0u, odd ? left : right, 1);
      *reinterpret_cast<uint2*>(first + half * 8 * hidden + part * 16) =
          odd ? uint2{other, right} : uint2{left, other};
    }
  }
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    gated_dual_gemm(const __grid_constant__ CUtensorMap x, const __grid_constant__ CUtensorMap gate,
                    const __grid_constant__ CUtensorMap up, __nv_bfloat16* out, int tiles_down) {
  extern __shared__ Shared dynamic_shared[];
  Shared& shared = dynamic_shared[0];
  if (threadIdx.x == 0) {
    for (MBarrier& barrier : shared.full) barrier.init(1);
    for (MBarrier& barrier : shared.empty) barrier.init(4 * consumers);
    fence_async_proxy();
  }
  __syncthreads();

  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp < 4) {
    shrink_registers<40>();
    if (warp == 0 && elect_one()) produce(shared, x, gate, up, tiles_down);
  } else {
    grow_registers<232>();
    uint32_t turn = 0;
    float sums[block_n];
    for (int number = blockIdx.x; number < tiles_down * tiles_across; number += gridDim.x) {
      multiply(shared, warp / 4 - 1, turn, sums);
      store(sums, find_tile(number), warp / 4 - 1, out);
    }
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device& device) {
  const int tokens = int(shape["tokens"]);
  const auto tiles_of = [](const char* matrix, uint64_t rows, uint32_t tile_rows) {
    return tuner::TensorMap{.buffer = matrix,
                            .type = tuner::DataType::bf16,
                            .extents = {width, rows},
                            .strides_bytes = {width * 2},
                            .box = {block_k, tile_rows},
                            .swizzle_bytes = 128};
  };
  const tuner::Launch launch{
      .kernel = "gated_dual_gemm",
      .grid = {device.sm_count},
      .block = {threads},
      .shared_bytes = sizeof(Shared),
      .arguments = {tiles_of("x", tokens, block_m), tiles_of("gate", hidden, block_n),
                    tiles_of("up", hidden, block_n), tuner::Pointer{"out"},
                    tuner::scalar(tokens / block_m)}};
  return {.launches = {launch}};
}
