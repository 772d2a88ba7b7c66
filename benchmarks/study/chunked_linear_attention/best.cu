// out[i] = the sum over j <= i of exp(log_decay (i - j)) (q[i] . k[j]) v[j], with bf16 q and k
// [batch, length, 128], bf16 v and out [batch, length, heads, 128], and fp32 log_decay [heads].
//
// A block walks over one head in chunks of 64 tokens, which one producer thread loads by TMA. Two
// warpgroups keep the state, the decayed sum of v' k, and copy it to shared memory before each
// chunk. A third multiplies q by that copy, and adds the attention within the chunk.
#include <cuda_bf16.h>

#include <tuner/v1/candidate.hpp>
#include <tuner/v1/hopper.cuh>

using namespace tuner::hopper;

constexpr int heads = 16, head_size = 128;
constexpr int chunk_size = 64;
constexpr int stages = 3, copies = 2;
constexpr int threads = 512, state_threads = 256, output_threads = 128;

/// Rows of 128 values, in two panels, because the 128-byte swizzle spans 64.
template <int rows>
struct alignas(1024) Tile {
  __nv_bfloat16 panels[2][rows][64];

  __device__ uint32_t& pair_at(int row, int column) {
    return reinterpret_cast<uint32_t&>(panels[column / 64][row][(column % 64) ^ (row % 8 * 8)]);
  }

  /// A wgmma operand of 16 columns.
  __device__ uint64_t columns_from(int column) const {
    return swizzled_matrix(this) + (column / 64 * rows * 128 + column % 64 * 2) / 16;
  }

  /// A transposed wgmma operand of 16 rows.
  __device__ uint64_t rows_from(int row) const {
    return swizzled_matrix(this, rows * 128) + row * 128 / 16;
  }
};

struct Stage {
  Tile<chunk_size> q, k, v;
};

struct Shared {
  Stage ring[stages];
  Tile<head_size> state[copies];
  MBarrier full[stages], empty[stages], state_full[copies], state_empty[copies];
};

__device__ uint32_t pack(float low, float high) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
  return reinterpret_cast<const uint32_t&>(pair);
}

__device__ void produce(Shared& shared, const CUtensorMap& q, const CUtensorMap& k,
                        const CUtensorMap& v, uint32_t chunks) {
#pragma unroll 1
  for (uint32_t chunk = 0; chunk < chunks; ++chunk) {
    Stage& stage = shared.ring[chunk % stages];
    MBarrier& full = shared.full[chunk % stages];
    const int token = (blockIdx.y * chunks + chunk) * chunk_size;
    shared.empty[chunk % stages].wait((chunk / stages + 1) % 2);
    full.arrive_expecting(sizeof(Stage));
    for (int panel = 0; panel < 2; ++panel) {
      tma_load_2d(stage.q.panels[panel], q, full, panel * 64, token);
      tma_load_2d(stage.k.panels[panel], k, full, panel * 64, token);
      tma_load_2d(stage.v.panels[panel], v, full, blockIdx.x * head_size + panel * 64, token);
    }
  }
}

/// Each warp keeps 16 rows of the state. In wgmma's layout, a thread's pair i lies `i % 2 * 8` rows
/// and `i / 2 * 8` columns from its first.
__device__ void keep_state(Shared& shared, int warp, float log_decay, uint32_t chunks) {
  const int lane = threadIdx.x % 32, row = warp * 16 + lane / 4, column = lane % 4 * 2;
  const float across_chunk = __expf(log_decay * chunk_size);
  __nv_bfloat162 to_end[chunk_size / 8];
#pragma unroll
  for (int i = 0; i < chunk_size / 8; ++i) {
    const float exponent = log_decay * (chunk_size - 1 - i * 8 - column);
    to_end[i] = __floats2bfloat162_rn(__expf(exponent), __expf(exponent - log_decay));
  }
  float state[head_size / 2] = {};

#pragma unroll 1
  for (uint32_t chunk = 0; chunk < chunks; ++chunk) {
    Tile<head_size>& copy = shared.state[chunk % copies];
    shared.state_empty[chunk % copies].wait((chunk / copies + 1) % 2);
#pragma unroll
    for (int i = 0; i < head_size / 4; ++i) {
      copy.pair_at(row + i % 2 * 8, column + i / 2 * 8) = pack(state[2 * i], state[2 * i + 1]);
    }
    fence_async_proxy();
    shared.state_full[chunk % copies].arrive();

    Stage& stage = shared.ring[chunk % stages];
    shared.full[chunk % stages].wait(chunk / stages % 2);
    uint32_t values[chunk_size / 16][4];
#pragma unroll
    for (int slice = 0; slice < chunk_size / 16; ++slice) {
      uint32_t (&a)[4] = values[slice];
      const int token = slice * 16 + lane / 16 * 8 + lane % 8;
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
                   : "r"(shared_address(&stage.v.pair_at(token, warp * 16 + (lane & 8))))
                   : "memory");
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        reinterpret_cast<__nv_bfloat162&>(a[i]) *= to_end[slice * 2 + i / 2];
      }
    }
#pragma unroll
    for (float& value : state) value *= across_chunk;
    pin(state);
    wgmma_begin();
#pragma unroll
    for (int slice = 0; slice < chunk_size / 16; ++slice) {
      wgmma_bf16(state, values[slice], stage.k.rows_from(slice * 16));
    }
    wgmma_commit();
    wgmma_wait<0>();
    pin(state);
    shared.empty[chunk % stages].arrive();
  }
}

/// Neighbouring lanes exchange pairs, so that four lanes fill a 32-byte sector.
__device__ void store(const float (&sums)[head_size / 2], __nv_bfloat16* line) {
  const bool odd = threadIdx.x % 2;
  line += threadIdx.x % 2 * 8 + (threadIdx.x & 2) * 2;
#pragma unroll
  for (int i = 0; i < head_size / 8; ++i) {
    const float* from = sums + i / 2 * 8 + i % 2 * 2;
    const uint32_t left = pack(from[0], from[1]), right = pack(from[4], from[5]);
    const uint32_t other = __shfl_xor_sync(~0u, odd ? left : right, 1);
    *reinterpret_cast<uint2*>(line + i % 2 * 8 * heads * head_size + i / 2 * 16) =
        odd ? uint2{other, right} : uint2{left, other};
  }
}

__device__ void attend(Shared& shared, int warp, float log_decay, __nv_bfloat16* out,
                       uint32_t chunks) {
  const int lane = threadIdx.x % 32, row = warp * 16 + lane / 4, column = lane % 4 * 2;
  const float from_start[2] = {__expf(log_decay * (row + 1)), __expf(log_decay * (row + 9))};
  float scores[chunk_size / 2], sums[head_size / 2], mask[chunk_size / 2];
#pragma unroll
  for (int i = 0; i < chunk_size / 2; ++i) {
    const int distance = row + i / 2 % 2 * 8 - (column + i / 4 * 8 + i % 2);
    mask[i] = distance < 0 ? 0.0f : __expf(log_decay * distance);
  }

#pragma unroll 1
  for (uint32_t chunk = 0; chunk < chunks; ++chunk) {
    const Stage& stage = shared.ring[chunk % stages];
    const Tile<head_size>& state = shared.state[chunk % copies];
    shared.full[chunk % stages].wait(chunk / stages % 2);
    shared.state_full[chunk % copies].wait(chunk / copies % 2);
    wgmma_begin();
#pragma unroll
    for (int at = 0; at < head_size; at += 16) {
      wgmma_bf16(scores, stage.q.columns_from(at), stage.k.columns_from(at), at > 0);
      wgmma_bf16(sums, stage.q.columns_from(at), state.columns_from(at), at > 0);
    }
    wgmma_commit();
    wgmma_wait<0>();
    pin(scores);
    pin(sums);
    shared.state_empty[chunk % copies].arrive();

    uint32_t weights[chunk_size / 16][4];
#pragma unroll
    for (int i = 0; i < chunk_size / 2; i += 2) {
      weights[i / 8][i / 2 % 4] = pack(scores[i] * mask[i], scores[i + 1] * mask[i + 1]);
    }
#pragma unroll
    for (int i = 0; i < head_size / 2; ++i) sums[i] *= from_start[i / 2 % 2];
    pin(sums);
    wgmma_begin();
#pragma unroll
    for (int slice = 0; slice < chunk_size / 16; ++slice) {
      wgmma_bf16(sums, weights[slice], stage.v.rows_from(slice * 16));
    }
    wgmma_commit();
    wgmma_wait<0>();
    pin(sums);
    shared.empty[chunk % stages].arrive();
    const size_t token = (blockIdx.y * chunks + chunk) * chunk_size + row;
    store(sums, out + (token * heads + blockIdx.x) * head_size);
  }
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    linear_attention(const __grid_constant__ CUtensorMap q, const __grid_constant__ CUtensorMap k,
                     const __grid_constant__ CUtensorMap v, const float* log_decay,
                     __nv_bfloat16* out, uint32_t chunks) {
  extern __shared__ Shared dynamic_shared[];
  Shared& shared = dynamic_shared[0];
  if (threadIdx.x == 0) {
    for (MBarrier& barrier : shared.full) barrier.init(1);
    for (MBarrier& barrier : shared.empty) barrier.init(state_threads + output_threads);
    for (MBarrier& barrier : shared.state_full) barrier.init(state_threads);
    for (MBarrier& barrier : shared.state_empty) barrier.init(output_threads);
    fence_async_proxy();
  }
  __syncthreads();

  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp < 4) {
    shrink_registers<40>();
    if (warp == 0 && elect_one()) produce(shared, q, k, v, chunks);
  } else if (warp < 8) {
    grow_registers<216>();
    attend(shared, warp - 4, log_decay[blockIdx.x], out, chunks);
  } else {
    keep_state(shared, warp - 8, log_decay[blockIdx.x], chunks);
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const uint64_t batch = shape["batch"], length = shape["length"];
  const auto chunks_of = [&](const char* tensor, uint64_t width) {
    return tuner::TensorMap{.buffer = tensor,
                            .type = tuner::DataType::bf16,
                            .extents = {width, batch * length},
                            .strides_bytes = {width * 2},
                            .box = {64, chunk_size},
                            .swizzle_bytes = 128};
  };
  return {.launches = {{.kernel = "linear_attention",
                        .grid = {heads, uint32_t(batch)},
                        .block = {threads},
                        .shared_bytes = sizeof(Shared),
                        .arguments = {chunks_of("q", head_size), chunks_of("k", head_size),
                                      chunks_of("v", heads * head_size),
                                      tuner::Pointer{"log_decay"}, tuner::Pointer{"out"},
                                      tuner::scalar(uint32_t(length / chunk_size))}}}};
}
