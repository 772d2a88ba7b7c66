// A matrix product for Hopper: C = A B', with bf16 matrices A [m, k], B [n, k] and C [m, n].
//
// A block computes one tile of 128 by BLOCK_N. One producer thread streams 64 columns of A and B at
// a time into a ring of buffers by TMA. Each of two consumer warpgroups owns 64 of the rows.
//
// Knobs:
//   BLOCK_N       columns in a tile
//   STAGES        buffers in the ring
//   BY_PARTITION  1 gives each half of L2 its own end of the matrix
#include <cuda_bf16.h>

#include <tuner/v1/candidate.hpp>
#include <tuner/v1/hopper.cuh>

using namespace tuner::hopper;

constexpr int block_m = 128;
constexpr int block_k = 64;  // The 128-byte swizzle spans 64 values.
constexpr int consumers = block_m / 64;
constexpr int threads = 128 * (consumers + 1);
constexpr int rows_in_band = 8;  // Of tiles. A wave stays within a few bands, which fit in L2.

struct Sizes {
  int m, n, k;
};

struct alignas(1024) Stage {
  __nv_bfloat16 a[block_m][block_k], b[BLOCK_N][block_k];
};

struct Shared {
  Stage stages[STAGES];
  MBarrier full[STAGES], empty[STAGES];
  int tile_number;
};
static_assert(sizeof(Shared) <= 227 * 1024, "this tile and these stages overflow shared memory");

struct Tile {
  int row, column, steps;
};

__host__ __device__ int count_parts(int size, int part) { return (size + part - 1) / part; }

/// The tiles taken so far, from the front and from the back, in the two halves of the word. The
/// last block to draw resets it, so two launches must not overlap.
__device__ unsigned long long drawn;

/// A line that SMs on both sides read is held by both halves of L2. So one side takes tiles from
/// the front, and the other from the back. There are as many blocks as tiles, so the two just meet.
__device__ int draw_tile(const tuner::ChipMap& chip) {
  uint32_t sm = 0;  // NOLINT(misc-const-correctness): the asm writes it.
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  const bool from_back = chip.partition[sm % tuner::ChipMap::most_sms] != 0;
  const uint64_t before = atomicAdd(&drawn, from_back ? 1ull << 32 : 1);
  const uint32_t front = before, back = before >> 32;
  if (front + back == gridDim.x - 1) drawn = 0;
  return from_back ? gridDim.x - 1 - back : front;
}

__device__ Tile find_tile(int number, Sizes sizes) {
  const int in_band = rows_in_band * count_parts(sizes.n, BLOCK_N);
  const int first_row = number / in_band * rows_in_band, place = number % in_band;
  const int rows = min(rows_in_band, count_parts(sizes.m, block_m) - first_row);
  return {(first_row + place % rows) * block_m, place / rows * BLOCK_N,
          count_parts(sizes.k, block_k)};
}

__device__ void produce(Shared& shared, const CUtensorMap& a, const CUtensorMap& b, Tile tile) {
#pragma unroll 1
  for (uint32_t step = 0; step < tile.steps; ++step) {
    const uint32_t stage = step % STAGES;
    shared.empty[stage].wait((step / STAGES + 1) % 2);
    shared.full[stage].arrive_expecting(sizeof(Stage));
    tma_load_2d(shared.stages[stage].a, a, shared.full[stage], step * block_k, tile.row);
    tma_load_2d(shared.stages[stage].b, b, shared.full[stage], step * block_k, tile.column);
  }
}

__device__ void release(Shared& shared, uint32_t step) {
  if (threadIdx.x % 32 == 0) shared.empty[step % STAGES].arrive();
}

__device__ void multiply(Shared& shared, Tile tile, int group, float (&sums)[BLOCK_N / 2]) {
#pragma unroll 1
  for (uint32_t step = 0; step < tile.steps; ++step) {
    const uint32_t stage = step % STAGES;
    shared.full[stage].wait(step / STAGES % 2);
    const uint64_t a = swizzled_matrix(shared.stages[stage].a[group * 64]);
    const uint64_t b = swizzled_matrix(shared.stages[stage].b);
    pin(sums);
    wgmma_begin();
#pragma unroll
    for (int slice = 0; slice < block_k / 16; ++slice) {
      wgmma_bf16(sums, a + slice * 2, b + slice * 2, step > 0 || slice > 0);
    }
    wgmma_commit();
    // This step's products stay in flight, so the tensor core is never without work.
    wgmma_wait<1>();
    if (step >= 1) release(shared, step - 1);
  }
  wgmma_wait<0>();
  pin(sums);
}

/// In wgmma's layout a thread holds pairs of columns, 8 apart, in two rows, 8 apart.
__device__ void store(const float (&sums)[BLOCK_N / 2], Tile tile, int group, __nv_bfloat16* c,
                      Sizes sizes) {
  const int row = tile.row + group * 64 + threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4;
  const int column = tile.column + threadIdx.x % 4 * 2;
#pragma unroll
  for (int i = 0; i < BLOCK_N / 2; i += 2) {
    const int at_row = row + i / 2 % 2 * 8, at_column = column + i / 4 * 8;
    if (at_row < sizes.m && at_column < sizes.n) {
      *reinterpret_cast<__nv_bfloat162*>(c + size_t(at_row) * sizes.n + at_column) =
          __floats2bfloat162_rn(sums[i], sums[i + 1]);
    }
  }
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
         __nv_bfloat16* c, Sizes sizes, const __grid_constant__ tuner::ChipMap chip) {
  extern __shared__ Shared dynamic_shared[];
  Shared& shared = dynamic_shared[0];
  if (threadIdx.x == 0) {
    for (MBarrier& barrier : shared.full) barrier.init(1);
    for (MBarrier& barrier : shared.empty) barrier.init(4 * consumers);
    fence_async_proxy();
    if (BY_PARTITION) shared.tile_number = draw_tile(chip);
  }
  __syncthreads();

  const Tile tile = find_tile(BY_PARTITION ? shared.tile_number : blockIdx.x, sizes);
  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp < 4) {
    shrink_registers<40>();
    if (warp == 0 && elect_one()) produce(shared, a, b, tile);
  } else {
    grow_registers<232>();
    float sums[BLOCK_N / 2];
    multiply(shared, tile, warp / 4 - 1, sums);
    store(sums, tile, warp / 4 - 1, c, sizes);
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const Sizes sizes{int(shape["m"]), int(shape["n"]), int(shape["k"])};
  const auto tiles_of = [&](const char* matrix, int rows, uint32_t tile_rows) {
    return tuner::TensorMap{.buffer = matrix,
                            .type = tuner::DataType::bf16,
                            .extents = {uint64_t(sizes.k), uint64_t(rows)},
                            .strides_bytes = {uint64_t(sizes.k) * 2},
                            .box = {block_k, tile_rows},
                            .swizzle_bytes = 128};
  };
  const uint32_t tiles = count_parts(sizes.m, block_m) * count_parts(sizes.n, BLOCK_N);
  return {
      .launches = {{.kernel = "gemm",
                    .grid = {tiles},
                    .block = {threads},
                    .shared_bytes = sizeof(Shared),
                    .arguments = {tiles_of("a", sizes.m, block_m), tiles_of("b", sizes.n, BLOCK_N),
                                  tuner::Pointer{"c"}, tuner::scalar(sizes), tuner::Chip{}}}}};
}
