// out[a, b] = the sum over i of the largest q[a, i] . d[b, j], with bf16 q [queries, 32, 128] and
// d [documents, 176, 128], and fp32 out [queries, documents].
//
// A block keeps eight queries in shared memory, and one producer thread streams a share of the
// documents past them by TMA. Each warp of the two consumer warpgroups owns one query.
#include <cuda_bf16.h>

#include <algorithm>
#include <cmath>
#include <tuner/v1/candidate.hpp>
#include <tuner/v1/hopper.cuh>

using namespace tuner::hopper;

constexpr int queries = 128, query_length = 32;
constexpr int document_length = 176;
constexpr int width = 128;
constexpr int panel_columns = 64;  // The 128-byte swizzle spans 64 values.
constexpr int panels = width / panel_columns;
constexpr int stages = 3;
constexpr int consumers = 2;
constexpr int threads = 128 * (consumers + 1);
constexpr int block_queries = 4 * consumers;
constexpr int passes = query_length / 16;  // A warp has 16 of a wgmma's rows.

template <int rows>
struct alignas(1024) Tile {
  __nv_bfloat16 values[panels][rows][panel_columns];
};

/// `q[pass]` holds 16 tokens of each of the block's queries.
struct Shared {
  Tile<16 * block_queries> q[passes];
  Tile<document_length> d[stages];
  MBarrier q_full, full[stages], empty[stages];
};

__device__ void produce(Shared& shared, const CUtensorMap& q, const CUtensorMap& d, int documents) {
  shared.q_full.arrive_expecting(sizeof(shared.q));
  for (int pass = 0; pass < passes; ++pass) {
    for (int panel = 0; panel < panels; ++panel) {
      tma_load_4d(shared.q[pass].values[panel], q, shared.q_full, panel * panel_columns, 0, pass,
                  blockIdx.x * block_queries);
    }
  }
  uint32_t step = 0;
#pragma unroll 1
  for (int document = blockIdx.y; document < documents; document += gridDim.y, ++step) {
    const uint32_t stage = step % stages;
    shared.empty[stage].wait((step / stages + 1) % 2);
    shared.full[stage].arrive_expecting(sizeof(shared.d[stage]));
    for (int panel = 0; panel < panels; ++panel) {
      tma_load_2d(shared.d[stage].values[panel], d, shared.full[stage], panel * panel_columns,
                  document * document_length);
    }
  }
}

// The consumers take turns. Barrier 0 is __syncthreads, so theirs start at 1.
__device__ void await_turn(int group) { named_barrier_sync(1 + group, 256); }

__device__ void pass_turn(int group) { named_barrier_arrive(1 + (group + 1) % consumers, 256); }

__device__ void multiply(Shared& shared, int group, uint32_t stage,
                         float (&products)[passes][document_length / 2]) {
  wgmma_begin();
#pragma unroll
  for (int pass = 0; pass < passes; ++pass) {
#pragma unroll
    for (int slice = 0; slice < width / 16; ++slice) {
      const uint64_t a = swizzled_matrix(shared.q[pass].values[0][group * 64]);
      const uint64_t b = swizzled_matrix(&shared.d[stage]);
      const int panel = slice / 4, bytes_into_row = slice % 4 * 32;
      wgmma_bf16(products[pass], a + (panel * sizeof(shared.q[0].values[0]) + bytes_into_row) / 16,
                 b + (panel * sizeof(shared.d[0].values[0]) + bytes_into_row) / 16, slice > 0);
    }
  }
  wgmma_commit();
}

/// In wgmma's layout, four neighbouring lanes share a row.
__device__ float max_across_row(float value) {
  value = fmaxf(value, __shfl_xor_sync(~0u, value, 1));
  return fmaxf(value, __shfl_xor_sync(~0u, value, 2));
}

/// A thread holds parts of two rows in each pass, and element i lies in row `i / 2 % 2` of them.
__device__ float score(const float (&products)[passes][document_length / 2]) {
  float sum = 0;
#pragma unroll
  for (const auto& pass : products) {
    float top[2] = {-INFINITY, -INFINITY};
#pragma unroll
    for (int i = 0; i < document_length / 2; ++i) {
      top[i / 2 % 2] = fmaxf(top[i / 2 % 2], pass[i]);
    }
    sum += max_across_row(top[0]) + max_across_row(top[1]);
  }
#pragma unroll
  for (int distance = 4; distance < 32; distance *= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  return sum;
}

__device__ void consume(Shared& shared, int warp, float* out, int documents) {
  const int group = warp / 4, query = blockIdx.x * block_queries + warp;
  const bool leader = threadIdx.x % 32 == 0;
  float products[passes][document_length / 2];
  if (group == consumers - 1) pass_turn(group);
  shared.q_full.wait(0);
  uint32_t step = 0;
#pragma unroll 1
  for (int document = blockIdx.y; document < documents; document += gridDim.y, ++step) {
    const uint32_t stage = step % stages;
    shared.full[stage].wait(step / stages % 2);
    await_turn(group);
    multiply(shared, group, stage, products);
    pass_turn(group);
    wgmma_wait<0>();
#pragma unroll
    for (auto& pass : products) pin(pass);
    if (leader) shared.empty[stage].arrive();
    const float sum = score(products);
    if (leader) out[query * documents + document] = sum;
  }
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    maxsim_gemm(const __grid_constant__ CUtensorMap q, const __grid_constant__ CUtensorMap d,
                float* out, int documents) {
  extern __shared__ Shared dynamic_shared[];
  Shared& shared = dynamic_shared[0];
  if (threadIdx.x == 0) {
    shared.q_full.init(1);
    for (MBarrier& barrier : shared.full) barrier.init(1);
    for (MBarrier& barrier : shared.empty) barrier.init(4 * consumers);
    fence_async_proxy();
  }
  __syncthreads();

  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp < 4) {
    shrink_registers<24>();
    if (warp == 0 && elect_one()) produce(shared, q, d, documents);
  } else {
    grow_registers<240>();
    consume(shared, warp - 4, out, documents);
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device& device) {
  const int documents = int(shape["documents"]);
  constexpr uint64_t token_bytes = width * 2;
  const tuner::TensorMap q{
      .buffer = "q",
      .type = tuner::DataType::bf16,
      .extents = {width, 16, passes, queries},
      .strides_bytes = {token_bytes, 16 * token_bytes, query_length * token_bytes},
      .box = {panel_columns, 16, 1, block_queries},
      .swizzle_bytes = 128};
  const tuner::TensorMap d{.buffer = "d",
                           .type = tuner::DataType::bf16,
                           .extents = {width, uint64_t(documents) * document_length},
                           .strides_bytes = {token_bytes},
                           .box = {panel_columns, document_length},
                           .swizzle_bytes = 128};
  constexpr uint32_t query_tiles = queries / block_queries;
  const uint32_t shares = std::max(1u, device.sm_count / query_tiles);
  return {.launches = {{.kernel = "maxsim_gemm",
                        .grid = {query_tiles, shares},
                        .block = {threads},
                        .shared_bytes = sizeof(Shared),
                        .arguments = {q, d, tuner::Pointer{"out"}, tuner::scalar(documents)}}}};
}
