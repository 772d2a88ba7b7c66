// tuner knobs: BLOCK_M=128 BLOCK_N=128 LAZY=4 OVERLAP=1 PERSISTENT=1 PINGPONG=1 STAGES=2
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

  __device__ void init(int releases = 4 * consumers) {
    full.init(1);
    empty.init(releases);
  }

  __device__ void release() {
    if (threadIdx.x % 32 == 0) empty.arrive();
  }
};

struct alignas(16) Tile {
  int batch, head, first_row, steps;
};

struct Shared {
  Buffer<BLOCK_M> q[2];
  Buffer<BLOCK_N> k[STAGES], v[STAGES];
  Buffer<16> o[4 * consumers];
  Tile tiles[2];
  Handshake q_state[2], k_state[STAGES], v_state[STAGES];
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
    const int tiles = count_tiles(sizes), blocks = gridDim.x;
    const int paired_rounds = max(0, tiles / (2 * blocks) - 1) * 2;
    int head, place;  // Place 0 is a head's longest tile.
    if (!paired || round < paired_rounds) {
      if (index >= tiles) break;
      const int turn = index % tiles_in_head;
      head = index / tiles_in_head;
      place = !paired ? turn : turn % 2 ? tiles_in_head - 1 - turn / 2 : turn / 2;
    } else {
      // The last tiles go out longest first, back and forth, so that the blocks end together.
      // They are those of `whole` heads, and the middle ones of the head before these.
      const int done = paired_rounds * blocks;
      int order = round * blocks + (round % 2 ? blocks - 1 - blockIdx.x : blockIdx.x) - done;
      if (order >= tiles - done) break;
      const int last_head = sizes.batch * sizes.heads - 1;
      const int taken = done % tiles_in_head, long_taken = (taken + 1) / 2;
      const int whole = last_head - done / tiles_in_head, middle = tiles_in_head - taken;
      int width = whole;
      if (order >= long_taken * whole + middle * (whole + 1)) {
        order -= middle;
      } else if (order >= long_taken * whole) {
        order += long_taken;
        ++width;
      }
      place = order / width;
      head = last_head - order % width;
    }
    const int first_row = (tiles_in_head - 1 - place) * BLOCK_M;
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
                        const CUtensorMap& v, Sizes sizes, int warp) {
  // Q, K and V each have a warp of their own, so that none waits behind another.
  Ring<2> q_ring;
  Ring<STAGES> ring;
  for_each_tile<causal>(sizes, [&](Tile tile) {
    if (warp == 0) {
      shared.q_state[q_ring.stage].empty.wait(q_ring.parity ^ 1);
      shared.tiles[q_ring.stage] = tile;
      load(shared.q[q_ring.stage], shared.q_state[q_ring.stage], q_ring.parity, q, tile,
           tile.first_row);
      q_ring.advance();
      return;
    }
#pragma unroll 1
    for (int step = 0; step < tile.steps; ++step) {
      if (warp == 1) {
        load(shared.k[ring.stage], shared.k_state[ring.stage], ring.parity, k, tile, step * BLOCK_N);
      } else {
        load(shared.v[ring.stage], shared.v_state[ring.stage], ring.parity, v, tile, step * BLOCK_N);
      }
      ring.advance();
    }
  });
  if (warp == 0) {
    shared.q_state[q_ring.stage].empty.wait(q_ring.parity ^ 1);
    shared.tiles[q_ring.stage] = Tile{};
    shared.q_state[q_ring.stage].full.arrive();
  }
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

  Ring<2> q_ring;
  bool rescale;
  Ring<STAGES> k_ring, v_ring;
  float (&scores)[BLOCK_N / 2];
  uint32_t (&weights)[BLOCK_N / 16][4];
  float (&output)[head_size / 2];
  float row_max[2], row_sum[2], correction[2];

  __device__ Consumer(Shared& shared, Sizes sizes, int group, float (&scores)[BLOCK_N / 2],
                      uint32_t (&weights)[BLOCK_N / 16][4], float (&output)[head_size / 2])
      : shared(shared), sizes(sizes), group(group), scores(scores), weights(weights), output(output) {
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
    const uint64_t q = swizzled_matrix(shared.q[q_ring.stage].panels[0][group * 64]);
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
    // Every thread has read the tile's description beside Q, so every thread hands it back.
    if (last_step) shared.q_state[q_ring.stage].empty.arrive();
  }

  __device__ __forceinline__ void issue_output() { issue_output(weights); }

  __device__ __forceinline__ void issue_output(uint32_t (&weights)[BLOCK_N / 16][4]) {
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
  template <bool masked = true>
  __device__ __forceinline__ void softmax(Tile tile, int step) {
    constexpr float scale = 0.12751743f;  // log2(e) / sqrt(head_size)
    if (masked) mask(tile, step);
    float top[2] = {row_max[0], row_max[1]};
#pragma unroll
    for (int i = 0; i < BLOCK_N / 2; ++i) top[i / 2 % 2] = fmaxf(top[i / 2 % 2], scores[i]);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      top[half] = fmaxf(top[half], __shfl_xor_sync(~0u, top[half], 1));
      top[half] = fmaxf(top[half], __shfl_xor_sync(~0u, top[half], 2));
    }
    // The reference point moves only once a row's maximum is 2^LAZY above it.
    rescale = !LAZY || __any_sync(~0u, fmaxf(top[0] - row_max[0], top[1] - row_max[1]) > LAZY / scale);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float before = row_max[half], now = top[half];
      top[half] = rescale ? now : before;
      correction[half] = fast_exp2((before - top[half]) * scale);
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
  template <bool first = false>
  __device__ void prepare_output() {
#pragma unroll
    for (int i = 0; i < BLOCK_N / 4; ++i) {
      weights[i / 4][i % 4] = pack_bf16(scores[2 * i], scores[2 * i + 1]);
    }
    if (first || rescale) {
#pragma unroll
      for (int i = 0; i < head_size / 2; ++i) output[i] = first ? 0.f : output[i] * correction[i / 2 % 2];
    }
  }

  /// Keeps the old reference point, and falls back on the full softmax if a weight grows large.
  __device__ __forceinline__ void quick_softmax(Tile tile, int step, uint32_t (&packed)[BLOCK_N / 4]) {
    constexpr float scale = 0.12751743f;
    mask(tile, step);
    const float shift[2] = {-scale * row_max[0], -scale * row_max[1]};
    float sums[2];
#pragma unroll
    for (int i = 0; i < BLOCK_N / 4; ++i) {
      const float low = fast_exp2(fmaf(scores[2 * i], scale, shift[i % 2]));
      const float high = fast_exp2(fmaf(scores[2 * i + 1], scale, shift[i % 2]));
      sums[i % 2] = i < 2 ? low + high : sums[i % 2] + (low + high);
      packed[i] = pack_bf16(low, high);
      asm volatile("" : "+r"(packed[i]));
    }
    rescale = false;
    if (__builtin_expect(__any_sync(~0u, !(sums[0] + sums[1] < 4096.f)), 0)) {
      softmax<false>(tile, step);
#pragma unroll
      for (int i = 0; i < BLOCK_N / 4; ++i) packed[i] = pack_bf16(scores[2 * i], scores[2 * i + 1]);
    } else {
      row_sum[0] += sums[0];
      row_sum[1] += sums[1];
    }
  }

  /// One step, whose P V product reads `previous` while its softmax fills `next`.
  /// `between` runs beside the Q K product, before the P V product goes out.
  template <bool pass_early = false, class Between>
  __device__ __forceinline__ void one_step(Tile tile, int step, uint32_t (&previous)[BLOCK_N / 16][4],
                                           uint32_t (&next)[BLOCK_N / 16][4], Between between) {
    await_turn();
    issue_scores();
    if (pass_early) pass_turn();
    between();
    issue_output(previous);
    if (!pass_early) pass_turn();
    finish_scores<1>(step == tile.steps - 1);
    uint32_t packed[BLOCK_N / 4];
    quick_softmax(tile, step, packed);
    // This wait is a branch, which keeps ptxas from lifting finish_output above the softmax.
    if (step + 1 < tile.steps) await_keys();
    finish_output();
#pragma unroll
    for (int i = 0; i < BLOCK_N / 4; ++i) next[i / 4][i % 4] = packed[i];
    if (__builtin_expect(rescale, 0)) {
#pragma unroll
      for (int i = 0; i < head_size / 2; ++i) output[i] *= correction[i / 2 % 2];
    }
  }

  __device__ __forceinline__ void later_steps(Tile tile, int first_step) {
    if (tile.steps > first_step) await_keys();
#pragma unroll 1
    for (int step = first_step; step < tile.steps; ++step) {
      uint32_t other[BLOCK_N / 16][4];
      one_step(tile, step, weights, other, [] {});
      if (++step == tile.steps) {
#pragma unroll
        for (int i = 0; i < BLOCK_N / 4; ++i) {
          // Adds zero. ptxas would merge a plain copy, and then serialise the products.
          asm volatile("add.u32 %0, %1, %2;" : "=r"(weights[i / 4][i % 4]) : "r"(other[i / 4][i % 4]), "r"(sizes.batch >> 31));
        }
        break;
      }
      one_step(tile, step, other, weights, [] {});
    }
  }

  /// Each warp stages its 16 rows in shared memory and stores them by TMA.
  __device__ __forceinline__ void store(Tile tile, const CUtensorMap& o, const float (&sums)[2]) {
    float scales[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float sum = sums[half];
      sum += __shfl_xor_sync(~0u, sum, 1);
      sum += __shfl_xor_sync(~0u, sum, 2);
      scales[half] = __fdividef(1.0f, sum);
    }
    const int warp = __shfl_sync(~0u, threadIdx.x / 32 - 4, 0), lane = threadIdx.x % 32;
    const uint32_t base = __cvta_generic_to_shared(&shared.o[warp]);
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    __syncwarp();
#pragma unroll
    for (int part = 0; part < head_size / 16; ++part) {
      const float* x = output + part * 8;
      const uint32_t address = base + part / 4 * 2048 + lane % 16 * 128 +
                               ((part % 4 * 2 + lane / 16) ^ (lane % 8)) * 16;
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
                   "r"(pack_bf16(x[0] * scales[0], x[1] * scales[0])),
                   "r"(pack_bf16(x[2] * scales[1], x[3] * scales[1])),
                   "r"(pack_bf16(x[4] * scales[0], x[5] * scales[0])),
                   "r"(pack_bf16(x[6] * scales[1], x[7] * scales[1])) : "memory");
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncwarp();
    if (elect_one()) {
#pragma unroll
      for (int panel = 0; panel < 2; ++panel) {
        asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%2, %3, %4, %5}], [%1];"
                     ::"l"(&o), "r"(base + panel * 2048), "r"(panel * panel_columns), "r"(tile.head),
                     "r"(tile.first_row + warp * 16), "r"(tile.batch) : "memory");
      }
      asm volatile("cp.async.bulk.commit_group;" ::: "memory");
    }
  }

  /// The producer describes each tile beside its Q. A tile of no steps marks the end.
  __device__ Tile await_tile() {
    shared.q_state[q_ring.stage].full.wait(q_ring.parity);
    Tile tile = shared.tiles[q_ring.stage];
    tile.steps = __shfl_sync(~0u, tile.steps, 0);
    tile.first_row = __shfl_sync(~0u, tile.first_row, 0);
    return tile;
  }

  __device__ __forceinline__ void first_softmax(Tile tile) {
    row_max[0] = row_max[1] = -INFINITY;
    row_sum[0] = row_sum[1] = 0;
    softmax(tile, 0);
  }

  /// A tile's first scores go out together with the previous tile's last P V product.
  __device__ __forceinline__ void run(const CUtensorMap& o) {
    Tile tile = await_tile();
    if (tile.steps == 0) return;
    await_keys();
    issue_scores();
    finish_scores<0>(tile.steps == 1);
    first_softmax(tile);
    prepare_output<true>();
    int first_step = 1;
#pragma unroll 1
    while (true) {
      later_steps(tile, first_step);
      first_step = 2;
      q_ring.advance();
      const Tile next = await_tile();
      if (next.steps == 0) break;
      await_keys();
      await_turn();
      issue_scores();
      issue_output();
      pass_turn();
      finish_scores<1>(next.steps == 1);
      const float sums[2] = {row_sum[0], row_sum[1]};
      first_softmax(next);
      pin(scores);
      if (next.steps > 1) await_keys();
      finish_output();
      if (next.steps > 1) {
        uint32_t other[BLOCK_N / 16][4];
#pragma unroll
        for (int i = 0; i < BLOCK_N / 4; ++i) {
          other[i / 4][i % 4] = pack_bf16(scores[2 * i], scores[2 * i + 1]);
          asm volatile("" : "+r"(other[i / 4][i % 4]));
        }
        one_step<true>(next, 1, other, weights, [&] {
          store(tile, o, sums);
#pragma unroll
          for (int i = 0; i < head_size / 2; ++i) output[i] = 0.f;
        });
      } else {
        store(tile, o, sums);
        prepare_output<true>();
      }
      tile = next;
    }
    issue_output();
    finish_output();
    store(tile, o, row_sum);
    asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
  }
};

template <bool causal>
__device__ void attention(const CUtensorMap& q, const CUtensorMap& k, const CUtensorMap& v,
                          const CUtensorMap& o, Sizes sizes) {
  extern __shared__ Shared dynamic_shared[];
  Shared& shared = dynamic_shared[0];
  if (threadIdx.x == 0) {
    for (Handshake& state : shared.q_state) state.init(128 * consumers);
    for (Handshake& state : shared.k_state) state.init();
    for (Handshake& state : shared.v_state) state.init();
    fence_async_proxy();
  }
  __syncthreads();

  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp < 4) {
    shrink_registers<producer_registers>();
    if (warp < 3 && elect_one()) produce<causal>(shared, q, k, v, sizes, warp);
  } else {
    grow_registers<consumer_registers>();
    float scores[BLOCK_N / 2], output[head_size / 2];
    uint32_t weights[BLOCK_N / 16][4];
    Consumer<causal> consumer(shared, sizes, warp / 4 - 1, scores, weights, output);
    consumer.run(o);
  }
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    attention_full(const __grid_constant__ CUtensorMap q, const __grid_constant__ CUtensorMap k,
                   const __grid_constant__ CUtensorMap v, const __grid_constant__ CUtensorMap o, Sizes sizes) {
  attention<false>(q, k, v, o, sizes);
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    attention_causal(const __grid_constant__ CUtensorMap q, const __grid_constant__ CUtensorMap k,
                     const __grid_constant__ CUtensorMap v, const __grid_constant__ CUtensorMap o, Sizes sizes) {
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
                    tiles_of("o", 16), tuner::scalar(sizes)}};
  return {.launches = {launch}};
}
