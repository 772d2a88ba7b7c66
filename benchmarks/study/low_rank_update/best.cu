// out = (w + u v') * scales, with bf16 w and out [rows, columns], u [rows, 64], v [columns, 64] and
// scales [columns].
//
// A block owns 64 columns, keeps their part of v, and walks down the rows 64 at a time. One
// producer thread loads u and w by TMA. One warpgroup updates each tile, and stores it by TMA.
#include <cuda_bf16.h>

#include <tuner/v1/candidate.hpp>
#include <tuner/v1/hopper.cuh>

using namespace tuner::hopper;

constexpr int rank = 64;
constexpr int side = 64;  // The 128-byte swizzle spans 64 values.
constexpr int stages = 6, results = 4;
constexpr int consumer_threads = 128;
constexpr int threads = consumer_threads + 32;

struct alignas(1024) Factor {
  __nv_bfloat16 values[side][rank];
};

/// A part of w or out. A chunk is 16 bytes of a row, or four pairs of values.
struct alignas(1024) Tile {
  __nv_bfloat162 pairs[side][side / 8][4];

  __device__ __nv_bfloat162& at(int row, int chunk, int pair) {
    return pairs[row][chunk ^ (row % 8)][pair];
  }
};

struct Stage {
  Factor u;
  Tile w;
};

struct Shared {
  Factor v;
  Stage ring[stages];
  Tile updated[results];
  MBarrier v_full, full[stages], empty[stages];
};

__device__ void tma_store_2d(const void* source, const CUtensorMap& map, int x, int y) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1];" ::"l"(&map),
      "r"(shared_address(source)), "r"(x), "r"(y)
      : "memory");
}

__device__ void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

template <int groups_left_in_flight>
__device__ void await_store_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(groups_left_in_flight) : "memory");
}

__device__ void await_stores() { asm volatile("cp.async.bulk.wait_group 0;" ::: "memory"); }

__device__ void produce(Shared& shared, const CUtensorMap& w, const CUtensorMap& u,
                        const CUtensorMap& v, uint32_t steps) {
  const int column = blockIdx.x * side;
  shared.v_full.arrive_expecting(sizeof(Factor));
  tma_load_2d(&shared.v, v, shared.v_full, 0, column);
#pragma unroll 1
  for (uint32_t step = 0; step < steps; ++step) {
    Stage& stage = shared.ring[step % stages];
    MBarrier& full = shared.full[step % stages];
    if (step >= stages) {
      const uint32_t earlier = step - stages;
      shared.empty[earlier % stages].wait(earlier / stages % 2);
    }
    full.arrive_expecting(sizeof(Stage));
    tma_load_2d(&stage.w, w, full, column, step * side);
    tma_load_2d(&stage.u, u, full, 0, step * side);
  }
}

/// In wgmma's layout, a thread's pair i lies in chunk `i / 2` of row `row + i % 2 * 8`.
__device__ void consume(Shared& shared, const __nv_bfloat162* scales, const CUtensorMap& out,
                        uint32_t steps) {
  const int column = blockIdx.x * side;
  const int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, pair = threadIdx.x % 4;
  float2 scale[side / 8];
#pragma unroll
  for (int chunk = 0; chunk < side / 8; ++chunk) {
    scale[chunk] = __bfloat1622float2(scales[column / 2 + chunk * 4 + pair]);
  }
  float sums[side / 2];
  shared.v_full.wait(0);

#pragma unroll 1
  for (uint32_t step = 0; step < steps; ++step) {
    Stage& stage = shared.ring[step % stages];
    shared.full[step % stages].wait(step / stages % 2);
    const uint64_t a = swizzled_matrix(&stage.u), b = swizzled_matrix(&shared.v);
    wgmma_begin();
#pragma unroll
    for (int slice = 0; slice < rank / 16; ++slice) {
      wgmma_bf16(sums, a + slice * 2, b + slice * 2, slice > 0);
    }
    wgmma_commit();
    float2 old[side / 4];
#pragma unroll
    for (int i = 0; i < side / 4; ++i) {
      old[i] = __bfloat1622float2(stage.w.at(row + i % 2 * 8, i / 2, pair));
    }
    wgmma_wait<0>();
    pin(sums);

    Tile& updated = shared.updated[step % results];
#pragma unroll
    for (int i = 0; i < side / 4; ++i) {
      updated.at(row + i % 2 * 8, i / 2, pair) = __floats2bfloat162_rn(
          (old[i].x + sums[2 * i]) * scale[i / 2].x, (old[i].y + sums[2 * i + 1]) * scale[i / 2].y);
    }
    fence_async_proxy();
    shared.empty[step % stages].arrive();
    // The next step's buffer must be free before any thread passes the barrier.
    if (threadIdx.x == 0) await_store_reads<results - 2>();
    named_barrier_sync(1, consumer_threads);
    if (threadIdx.x == 0) {
      tma_store_2d(&updated, out, column, step * side);
      commit_stores();
    }
    __syncwarp();
  }
  if (threadIdx.x == 0) await_stores();
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    low_rank_update(const __grid_constant__ CUtensorMap w, const __grid_constant__ CUtensorMap u,
                    const __grid_constant__ CUtensorMap v, const __grid_constant__ CUtensorMap out,
                    const __nv_bfloat162* scales, uint32_t steps) {
  extern __shared__ Shared dynamic_shared[];
  Shared& shared = dynamic_shared[0];
  if (threadIdx.x == 0) {
    shared.v_full.init(1);
    for (MBarrier& barrier : shared.full) barrier.init(1);
    for (MBarrier& barrier : shared.empty) barrier.init(consumer_threads);
    fence_async_proxy();
  }
  __syncthreads();

  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp < 4) {
    consume(shared, scales, out, steps);
  } else if (elect_one()) {
    produce(shared, w, u, v, steps);
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const uint64_t rows = shape["rows"], columns = shape["columns"];
  const auto factors_of = [](const char* matrix, uint64_t height) {
    return tuner::TensorMap{.buffer = matrix,
                            .type = tuner::DataType::bf16,
                            .extents = {rank, height},
                            .strides_bytes = {rank * 2},
                            .box = {rank, side},
                            .swizzle_bytes = 128};
  };
  const auto tiles_of = [&](const char* matrix) {
    return tuner::TensorMap{.buffer = matrix,
                            .type = tuner::DataType::bf16,
                            .extents = {columns, rows},
                            .strides_bytes = {columns * 2},
                            .box = {side, side},
                            .swizzle_bytes = 128};
  };
  const tuner::Launch launch{
      .kernel = "low_rank_update",
      .grid = {uint32_t(columns / side)},
      .block = {threads},
      .shared_bytes = sizeof(Shared),
      .arguments = {tiles_of("w"), factors_of("u", rows), factors_of("v", columns), tiles_of("out"),
                    tuner::Pointer{"scales"}, tuner::scalar(uint32_t(rows / side))}};
  return {.launches = {launch}};
}
