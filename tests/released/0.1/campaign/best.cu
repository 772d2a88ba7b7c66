// tuner knobs: BLOCK_M=128 BLOCK_N=128 OVERLAP=1 PERSISTENT=0 PINGPONG=0 STAGES=2
// Attention forward for Hopper: O = softmax(Q K' / sqrt(128)) V, with bf16 tensors laid out as
// [batch, length, heads, 128].
//
// A block works on tiles of BLOCK_M query rows. One producer thread streams Q, K and V into shared
// memory by TMA. Each consumer warpgroup owns 64 of the rows, and walks over the keys BLOCK_N at a
// time with an online softmax.
//
// Knobs:
//   BLOCK_M, BLOCK_N  query rows in a tile; keys in a step
//   STAGES            K and V buffers in flight
//   OVERLAP           1: a step's softmax runs during the previous step's P V product
//   PINGPONG          1: consumers take turns, so that one's softmax meets another's products
//   PERSISTENT        0: one block a tile; 1: one block an SM, which loads ahead across tiles
#include <cuda_bf16.h>

#include <algorithm>
#include <cmath>
#include <tuner/v1/candidate.hpp>
#include <tuner/v1/hopper.cuh>

using namespace tuner::hopper;

constexpr int head_size = 128;
constexpr int panel_columns = 64;  // The 128-byte swizzle spans 64 values.
constexpr int consumers = BLOCK_M / 64;
constexpr int threads = 128 * (consumers + 1);
constexpr int producer_registers = consumers == 2 ? 24 : 32;
constexpr int consumer_registers = consumers == 2 ? 240 : 160;

struct Sizes {
  int batch, length, heads;
};

/// A buffer that the producer fills and the consumers hand back.
template <int rows>
struct alignas(1024) Buffer {
  __nv_bfloat16 panels[head_size / panel_columns][rows][panel_columns];
};

struct Handshake {
  MBarrier full, empty;

  __device__ void init() {
    full.init(1);
    empty.init(4 * consumers);
  }

  __device__ void release() {
    if (threadIdx.x % 32 == 0) empty.arrive();
  }
};

struct Shared {
  Buffer<BLOCK_M> q;
  Buffer<BLOCK_N> k[STAGES], v[STAGES];
  Handshake q_state, k_state[STAGES], v_state[STAGES];
};
static_assert(sizeof(Shared) <= 227 * 1024, "these tiles and stages overflow shared memory");

/// A position in a ring of `size` buffers.
template <int size>
struct Ring {
  uint32_t stage = 0, parity = 0;

  __device__ void advance() {
    if (++stage == size) {
      stage = 0;
      parity ^= 1;
    }
  }
};

struct Tile {
  int batch, head, first_row, steps;
};

__host__ __device__ int divide_up(int size, int part) { return (size + part - 1) / part; }

__host__ __device__ int count_tiles(Sizes sizes) {
  return sizes.batch * sizes.heads * divide_up(sizes.length, BLOCK_M);
}

/// Calls `work` on each of this block's tiles. A head's tiles are neighbours, so that they share K
/// and V in L2. Causal tiles differ in length: the GPU hands blocks the long ones first, while a
/// persistent block takes a long one and a short one together.
template <bool causal, class Work>
__device__ void for_each_tile(Sizes sizes, Work work) {
  constexpr bool paired = causal && PERSISTENT;
  const int tiles_in_head = divide_up(sizes.length, BLOCK_M);
  for (int round = 0; PERSISTENT || round == 0; ++round) {
    const int index = paired ? (round / 2 * gridDim.x + blockIdx.x) * 2 + round % 2
                             : round * gridDim.x + blockIdx.x;
    if (index >= count_tiles(sizes)) break;
    const int head = index / tiles_in_head, turn = index % tiles_in_head;
    const int rank = paired ? turn / 2 : turn;
    const bool short_one = paired && turn % 2 == 1;
    const int first_row = (short_one ? rank : tiles_in_head - 1 - rank) * BLOCK_M;
    const int keys = causal ? min(sizes.length, first_row + BLOCK_M) : sizes.length;
    work(Tile{head / sizes.heads, head % sizes.heads, first_row, divide_up(keys, BLOCK_N)});
  }
}

template <int rows>
__device__ void load(Buffer<rows>& buffer, Handshake& state, uint32_t parity,
                     const CUtensorMap& map, Tile tile, int first_row) {
  state.empty.wait(parity ^ 1);
  state.full.arrive_expecting(sizeof(buffer));
#pragma unroll
  for (int panel = 0; panel < head_size / panel_columns; ++panel) {
    tma_load_4d(buffer.panels[panel], map, state.full, panel * panel_columns, tile.head, first_row,
                tile.batch);
  }
}

template <bool causal>
__device__ void produce(Shared& shared, const CUtensorMap& q, const CUtensorMap& k,
                        const CUtensorMap& v, Sizes sizes) {
  Ring<1> q_ring;
  Ring<STAGES> k_ring, v_ring;
  for_each_tile<causal>(sizes, [&](Tile tile) {
    const auto load_step = [&](auto& buffers, auto& states, auto& ring, auto& map, int step) {
      load(buffers[ring.stage], states[ring.stage], ring.parity, map, tile, step * BLOCK_N);
      ring.advance();
    };
    load(shared.q, shared.q_state, q_ring.parity, q, tile, tile.first_row);
    q_ring.advance();
    // Loads go out in the order of their use: with OVERLAP, K runs one step ahead of V.
#pragma unroll 1
    for (int step = 0; step < tile.steps + OVERLAP; ++step) {
      if (step < tile.steps) load_step(shared.k, shared.k_state, k_ring, k, step);
      if (step >= OVERLAP) load_step(shared.v, shared.v_state, v_ring, v, step - OVERLAP);
    }
  });
}

__device__ float fast_exp2(float x) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

__device__ uint32_t pack_bf16(float low, float high) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
  return reinterpret_cast<const uint32_t&>(pair);
}

/// One warpgroup's 64 rows. In wgmma's layout a thread holds parts of two rows, 8 apart: element i
/// of an accumulator lies in the row of half `i / 2 % 2`, at column `i / 4 * 8 + i % 2 + column`.
template <bool causal>
struct Consumer {
  Shared& shared;
  const Sizes sizes;
  const int group;
  const int row = group * 64 + threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4;
  const int column = threadIdx.x % 4 * 2;

  Ring<1> q_ring;
  Ring<STAGES> k_ring, v_ring;
  float scores[BLOCK_N / 2];
  uint32_t weights[BLOCK_N / 16][4];
  float output[head_size / 2];
  float row_max[2], row_sum[2], correction[2];

  __device__ Consumer(Shared& shared, Sizes sizes, int group)
      : shared(shared), sizes(sizes), group(group) {
    if (group == consumers - 1) pass_turn();
  }

  // Barrier 0 is __syncthreads. Each of the others joins a warpgroup and the one before it.
  __device__ void await_turn() {
    if (PINGPONG) named_barrier_sync(1 + group, 256);
  }

  __device__ void pass_turn() {
    if (PINGPONG) named_barrier_arrive(1 + (group + 1) % consumers, 256);
  }

  __device__ void await_keys() { shared.k_state[k_ring.stage].full.wait(k_ring.parity); }

  __device__ void issue_scores() {
    const uint64_t q = swizzled_matrix(shared.q.panels[0][group * 64]);
    const uint64_t k = swizzled_matrix(&shared.k[k_ring.stage]);
    wgmma_begin();
#pragma unroll
    for (int slice = 0; slice < head_size / 16; ++slice) {
      const int panel = slice / 4, bytes_into_row = slice % 4 * 32;
      wgmma_bf16(scores, q + (panel * BLOCK_M * 128 + bytes_into_row) / 16,
                 k + (panel * BLOCK_N * 128 + bytes_into_row) / 16, slice > 0);
    }
    wgmma_commit();
  }

  template <int later_products>
  __device__ void finish_scores(bool last_step) {
    wgmma_wait<later_products>();
    pin(scores);
    shared.k_state[k_ring.stage].release();
    k_ring.advance();
    if (last_step) shared.q_state.release();
  }

  __device__ void issue_output() {
    shared.v_state[v_ring.stage].full.wait(v_ring.parity);
    const uint64_t v = swizzled_matrix(&shared.v[v_ring.stage], BLOCK_N * 128);
    pin(output);
    wgmma_begin();
#pragma unroll
    for (int slice = 0; slice < BLOCK_N / 16; ++slice) {
      wgmma_bf16(output, weights[slice], v + slice * 16 * 128 / 16);
    }
    wgmma_commit();
  }

  __device__ void finish_output() {
    wgmma_wait<0>();
    pin(output);
    shared.v_state[v_ring.stage].release();
    v_ring.advance();
  }

  __device__ void mask(Tile tile, int step) {
    const int first_key = step * BLOCK_N;
    const int seen_by_all = causal ? tile.first_row + group * 64 + 1 : sizes.length;
    if (first_key + BLOCK_N <= seen_by_all) return;
#pragma unroll
    for (int i = 0; i < BLOCK_N / 2; ++i) {
      const int visible = causal ? tile.first_row + row + i / 2 % 2 * 8 + 1 : sizes.length;
      if (i / 4 * 8 + i % 2 >= visible - first_key - column) scores[i] = -INFINITY;
    }
  }

  /// Every row sees key 0 in its first step, so `row_max` is finite from then on.
  __device__ void softmax(Tile tile, int step) {
    constexpr float scale = 0.12751743f;  // log2(e) / sqrt(head_size)
    mask(tile, step);
    float top[2] = {row_max[0], row_max[1]};
#pragma unroll
    for (int i = 0; i < BLOCK_N / 2; ++i) top[i / 2 % 2] = fmaxf(top[i / 2 % 2], scores[i]);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      top[half] = fmaxf(top[half], __shfl_xor_sync(~0u, top[half], 1));
      top[half] = fmaxf(top[half], __shfl_xor_sync(~0u, top[half], 2));
      correction[half] = fast_exp2((row_max[half] - top[half]) * scale);
      row_max[half] = top[half];
      row_sum[half] *= correction[half];
    }
#pragma unroll
    for (int i = 0; i < BLOCK_N / 2; ++i) {
      scores[i] = fast_exp2(fmaf(scores[i], scale, -scale * top[i / 2 % 2]));
      row_sum[i / 2 % 2] += scores[i];
    }
  }

  /// Overwrites the operands of the P V product, so none may be in flight.
  __device__ void prepare_output() {
#pragma unroll
    for (int i = 0; i < BLOCK_N / 4; ++i) {
      weights[i / 4][i % 4] = pack_bf16(scores[2 * i], scores[2 * i + 1]);
    }
#pragma unroll
    for (int i = 0; i < head_size / 2; ++i) output[i] *= correction[i / 2 % 2];
  }

  __device__ void attend_in_sequence(Tile tile) {
#pragma unroll 1
    for (int step = 0; step < tile.steps; ++step) {
      await_keys();
      issue_scores();
      finish_scores<0>(step == tile.steps - 1);
      await_turn();
      softmax(tile, step);
      pin(scores);
      pass_turn();
      prepare_output();
      issue_output();
      finish_output();
    }
  }

  __device__ void attend_overlapped(Tile tile) {
    await_keys();
    issue_scores();
    finish_scores<0>(tile.steps == 1);
    softmax(tile, 0);
    prepare_output();
    if (tile.steps > 1) await_keys();
#pragma unroll 1
    for (int step = 1; step < tile.steps; ++step) {
      await_turn();
      issue_scores();
      issue_output();
      pass_turn();
      finish_scores<1>(step == tile.steps - 1);
      softmax(tile, step);
      pin(scores);
      // This wait is a branch, which keeps ptxas from lifting finish_output above the softmax.
      if (step + 1 < tile.steps) await_keys();
      finish_output();
      prepare_output();
    }
    issue_output();
    finish_output();
  }

  __device__ void store(Tile tile, __nv_bfloat16* o) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float sum = row_sum[half];
      sum += __shfl_xor_sync(~0u, sum, 1);
      sum += __shfl_xor_sync(~0u, sum, 2);
      const float scale = __fdividef(1.0f, sum);
      const int position = tile.first_row + row + half * 8;
      const size_t token = size_t(tile.batch) * sizes.length + position;
      __nv_bfloat16* line = o + (token * sizes.heads + tile.head) * head_size;
      // Neighbouring lanes swap pairs, so that four lanes fill a whole 32-byte sector.
      const bool odd = threadIdx.x % 2;
#pragma unroll
      for (int part = 0; part < head_size / 16; ++part) {
        const float* values = output + part * 8 + half * 2;
        const uint32_t left = pack_bf16(values[0] * scale, values[1] * scale);
        const uint32_t right = pack_bf16(values[4] * scale, values[5] * scale);
        const uint32_t swapped = __shfl_xor_sync(~0u, odd ? left : right, 1);
        if (position < sizes.length) {
          *reinterpret_cast<uint2*>(line + part * 16 + column + (odd ? 6 : 0)) =
              odd ? uint2{swapped, right} : uint2{left, swapped};
        }
      }
    }
  }

  __device__ void attend(Tile tile, __nv_bfloat16* o) {
#pragma unroll
    for (float& value : output) value = 0;
    row_max[0] = row_max[1] = -INFINITY;
    row_sum[0] = row_sum[1] = 0;
    shared.q_state.full.wait(q_ring.parity);
    q_ring.advance();
    if constexpr (OVERLAP) {
      attend_overlapped(tile);
    } else {
      attend_in_sequence(tile);
    }
    store(tile, o);
  }
};

template <bool causal>
__device__ void attention(const CUtensorMap& q, const CUtensorMap& k, const CUtensorMap& v,
                          __nv_bfloat16* o, Sizes sizes) {
  extern __shared__ Shared dynamic_shared[];
  Shared& shared = dynamic_shared[0];
  if (threadIdx.x == 0) {
    shared.q_state.init();
    for (Handshake& state : shared.k_state) state.init();
    for (Handshake& state : shared.v_state) state.init();
    fence_async_proxy();
  }
  __syncthreads();

  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp < 4) {
    shrink_registers<producer_registers>();
    if (warp == 0 && elect_one()) produce<causal>(shared, q, k, v, sizes);
  } else {
    grow_registers<consumer_registers>();
    Consumer<causal> consumer(shared, sizes, warp / 4 - 1);
    for_each_tile<causal>(sizes, [&](Tile tile) { consumer.attend(tile, o); });
  }
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    attention_full(const __grid_constant__ CUtensorMap q, const __grid_constant__ CUtensorMap k,
                   const __grid_constant__ CUtensorMap v, __nv_bfloat16* o, Sizes sizes) {
  attention<false>(q, k, v, o, sizes);
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    attention_causal(const __grid_constant__ CUtensorMap q, const __grid_constant__ CUtensorMap k,
                     const __grid_constant__ CUtensorMap v, __nv_bfloat16* o, Sizes sizes) {
  attention<true>(q, k, v, o, sizes);
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device& device) {
  if (shape["head_size"] != head_size) throw std::invalid_argument("head_size must be 128");
  const Sizes sizes{int(shape["batch"]), int(shape["length"]), int(shape["heads"])};
  const auto tiles_of = [&](const char* tensor, uint32_t rows) {
    const uint64_t head_bytes = head_size * 2, token_bytes = head_bytes * sizes.heads;
    return tuner::TensorMap{.buffer = tensor,
                            .type = tuner::DataType::bf16,
                            .extents = {head_size, uint64_t(sizes.heads), uint64_t(sizes.length),
                                        uint64_t(sizes.batch)},
                            .strides_bytes = {head_bytes, token_bytes, token_bytes * sizes.length},
                            .box = {panel_columns, 1, rows, 1},
                            .swizzle_bytes = 128};
  };
  const uint32_t tiles = count_tiles(sizes);
  const tuner::Launch launch{
      .kernel = shape["causal"] ? "attention_causal" : "attention_full",
      .grid = {PERSISTENT ? std::min(tiles, device.sm_count) : tiles},
      .block = {threads},
      .shared_bytes = sizeof(Shared),
      .arguments = {tiles_of("q", BLOCK_M), tiles_of("k", BLOCK_N), tiles_of("v", BLOCK_N),
                    tuner::Pointer{"o"}, tuner::scalar(sizes)}};
  return {.launches = {launch}};
}
