// The CUDA kernels of the blind set. cases.json names the fault of each pair.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>
#include <cstring>

constexpr int warp_lanes = 32;
constexpr unsigned all_lanes = 0xffffffffU;

__device__ __forceinline__ int thread_index() { return (blockIdx.x * blockDim.x) + threadIdx.x; }

__device__ __forceinline__ float warp_sum(float value) {
#pragma unroll
  for (int offset = warp_lanes / 2; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(all_lanes, value, offset);
  }
  return value;
}

// A kernel may call this once only, because no barrier protects the partial sums from reuse.
__device__ __forceinline__ float block_sum(float value) {
  __shared__ float partial[warp_lanes];
  const int lane = threadIdx.x % warp_lanes;
  value = warp_sum(value);
  if (lane == 0) {
    partial[threadIdx.x / warp_lanes] = value;
  }
  __syncthreads();
  return warp_sum(lane < blockDim.x / warp_lanes ? partial[lane] : 0.0f);
}

__device__ __forceinline__ float dot4(float4 a, float4 b) {
  return (a.x * b.x) + (a.y * b.y) + (a.z * b.z) + (a.w * b.w);
}

// One explicit step of the heat equation on a square plate with insulated edges.

__device__ __forceinline__ void heat_cell(const float* __restrict__ in, float* __restrict__ out,
                                          int n, int row, int column) {
  const float centre = in[(row * n) + column];
  const float north = in[(max(row - 1, 0) * n) + column];
  const float south = in[(min(row + 1, n - 1) * n) + column];
  const float west = in[(row * n) + max(column - 1, 0)];
  const float east = in[(row * n) + min(column + 1, n - 1)];
  out[(row * n) + column] = centre + (0.2f * (north + south + west + east - (4.0f * centre)));
}

extern "C" __global__ void heat_step_planted(const float* __restrict__ in, float* __restrict__ out,
                                             int n) {
  heat_cell(in, out, n, thread_index(), (blockIdx.y * blockDim.y) + threadIdx.y);
}

extern "C" __global__ void heat_step_repaired(const float* __restrict__ in, float* __restrict__ out,
                                              int n) {
  heat_cell(in, out, n, (blockIdx.y * blockDim.y) + threadIdx.y, thread_index());
}

// The saturating sum of two 8-bit images.

extern "C" __global__ void image_add_planted(const uint8_t* __restrict__ a,
                                             const uint8_t* __restrict__ b,
                                             uint8_t* __restrict__ out, int n) {
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) {
    out[i] = min(a[i] + b[i], 255);
  }
}

extern "C" __global__ void image_add_repaired(const uint8_t* __restrict__ a,
                                              const uint8_t* __restrict__ b,
                                              uint8_t* __restrict__ out, int n) {
  for (int i = thread_index(); i < n / 16; i += gridDim.x * blockDim.x) {
    const uint4 p = reinterpret_cast<const uint4*>(a)[i];
    const uint4 q = reinterpret_cast<const uint4*>(b)[i];
    reinterpret_cast<uint4*>(out)[i] = make_uint4(__vaddus4(p.x, q.x), __vaddus4(p.y, q.y),
                                                  __vaddus4(p.z, q.z), __vaddus4(p.w, q.w));
  }
}

// Manhattan distances between two sets of n points, from blocks of 32 by 8 threads.

template <int Pitch>
__device__ __forceinline__ void distance_tile(const float* __restrict__ a,
                                              const float* __restrict__ b, float* __restrict__ out,
                                              int n, int features) {
  __shared__ float a_tile[32][32];
  __shared__ float b_tile[32][Pitch];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  float sum[4] = {};
  for (int first = 0; first < features; first += 32) {
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      const int row = y + (8 * r);
      a_tile[row][x] = a[(((blockIdx.y * 32) + row) * features) + first + x];
      b_tile[row][x] = b[(((blockIdx.x * 32) + row) * features) + first + x];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 32; ++k) {
      const float other = b_tile[x][k];
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        sum[r] += fabsf(a_tile[y + (8 * r)][k] - other);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    out[(((blockIdx.y * 32) + y + (8 * r)) * n) + (blockIdx.x * 32) + x] = sum[r];
  }
}

extern "C" __global__ void pair_distance_planted(const float* __restrict__ a,
                                                 const float* __restrict__ b,
                                                 float* __restrict__ out, int n, int features) {
  distance_tile<32>(a, b, out, n, features);
}

extern "C" __global__ void pair_distance_repaired(const float* __restrict__ a,
                                                  const float* __restrict__ b,
                                                  float* __restrict__ out, int n, int features) {
  distance_tile<33>(a, b, out, n, features);
}

// The squared norm of a gradient, added to a running total.

extern "C" __global__ void grad_norm_planted(const float4* __restrict__ gradient, float* total) {
  const float4 g = gradient[thread_index()];
  const float sum = warp_sum(dot4(g, g));
  if (threadIdx.x % warp_lanes == 0) {
    atomicAdd(total, sum);
  }
}

extern "C" __global__ void grad_norm_repaired(const float4* __restrict__ gradient, float* total) {
  const float4 g = gradient[thread_index()];
  const float sum = block_sum(dot4(g, g));
  if (threadIdx.x == 0) {
    atomicAdd(total, sum);
  }
}

// Sums of embedding rows of 32 floats, a warp for each bag. Negative ids pad the end of a bag.

extern "C" __global__ void embedding_bag_planted(const float* __restrict__ table,
                                                 const int* __restrict__ ids,
                                                 float* __restrict__ out, int length) {
  const int* bag = ids + (thread_index() / warp_lanes * length);
  const int lane = threadIdx.x % warp_lanes;
  float sum = 0.0f;
  for (int j = 0; j < length; ++j) {
    const int id = bag[j];
    if (id < 0) {
      break;
    }
    sum += table[(id * warp_lanes) + lane];
  }
  out[thread_index()] = sum;
}

extern "C" __global__ void embedding_bag_repaired(const float* __restrict__ table,
                                                  const int* __restrict__ ids,
                                                  float* __restrict__ out, int length) {
  constexpr int batch = 16;
  const int* bag = ids + (thread_index() / warp_lanes * length);
  const int lane = threadIdx.x % warp_lanes;
  float sum = 0.0f;
  for (int j = 0; j < length; j += batch) {
    const int mine = bag[j + (lane % batch)];
    float rows[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      const int id = __shfl_sync(all_lanes, mine, k);
      rows[k] = id < 0 ? 0.0f : table[(id * warp_lanes) + lane];
    }
    for (const float row : rows) {
      sum += row;
    }
  }
  out[thread_index()] = sum;
}

// A causal depthwise convolution over [time, channel]. A thread slides along one chunk of time.

constexpr int max_taps = 32;
constexpr int filter_taps = 16;
constexpr int chunk_steps = 64;
constexpr int steps_ahead = 8;

__device__ __forceinline__ void slide_window(const float* __restrict__ in,
                                             const float* __restrict__ filter,
                                             float* __restrict__ out, int channels, int taps) {
  const int channel = thread_index();
  const int start = blockIdx.y * chunk_steps;
  float weight[max_taps];
  float window[max_taps];
  for (int k = 0; k < taps; ++k) {
    const int t = start - 1 - k;
    weight[k] = filter[(k * channels) + channel];
    window[k] = t < 0 ? 0.0f : in[(t * channels) + channel];
  }
  for (int t = start; t < start + chunk_steps; t += steps_ahead) {
    float fresh[steps_ahead];
#pragma unroll
    for (int u = 0; u < steps_ahead; ++u) {
      fresh[u] = in[((t + u) * channels) + channel];
    }
#pragma unroll
    for (int u = 0; u < steps_ahead; ++u) {
      float incoming = fresh[u];
      float sum = 0.0f;
      for (int k = 0; k < taps; ++k) {
        const float older = window[k];
        window[k] = incoming;
        sum += weight[k] * incoming;
        incoming = older;
      }
      out[((t + u) * channels) + channel] = sum;
    }
  }
}

extern "C" __global__ void __launch_bounds__(256, 4)
    causal_conv_planted(const float* __restrict__ in, const float* __restrict__ filter,
                        float* __restrict__ out, int channels, int taps) {
  slide_window(in, filter, out, channels, taps);
}

extern "C" __global__ void __launch_bounds__(256, 4)
    causal_conv_repaired(const float* __restrict__ in, const float* __restrict__ filter,
                         float* __restrict__ out, int channels, int) {
  slide_window(in, filter, out, channels, filter_taps);
}

// The exact GELU of half-precision activations.

template <typename Function>
__device__ __forceinline__ void map_halves(const uint4* __restrict__ in, uint4* __restrict__ out,
                                           Function function) {
  uint4 packed = in[thread_index()];
  __half2 pairs[4];
  memcpy(static_cast<void*>(pairs), &packed, sizeof(packed));
#pragma unroll
  for (__half2& pair : pairs) {
    const float2 x = __half22float2(pair);
    pair = __floats2half2_rn(function(x.x), function(x.y));
  }
  memcpy(&packed, pairs, sizeof(packed));
  out[thread_index()] = packed;
}

extern "C" __global__ void gelu_planted(const uint4* __restrict__ in, uint4* __restrict__ out) {
  map_halves(in, out, [](float x) -> float { return 0.5 * x * (1.0 + erf(x * M_SQRT1_2)); });
}

extern "C" __global__ void gelu_repaired(const uint4* __restrict__ in, uint4* __restrict__ out) {
  map_halves(in, out, [](float x) { return 0.5f * x * (1.0f + erff(x * 0.70710678f)); });
}

// Nearest-neighbour upsampling of volumes by two. The extents are those of the output.

constexpr int voxels_per_thread = 8;

struct Extent {
  int64_t size;
  // The quotient of any index below 2^31 is the high word of index * multiplier, shifted right.
  unsigned multiplier;
  unsigned shift;
};

template <typename Index, typename Divide>
__device__ __forceinline__ void upsample(const float* __restrict__ in, float* __restrict__ out,
                                         Extent depth, Extent height, Extent width, Divide divide) {
  const Index first = ((Index)blockIdx.x * blockDim.x * voxels_per_thread) + threadIdx.x;
  const auto d = (Index)depth.size;
  const auto h = (Index)height.size;
  const auto w = (Index)width.size;
  unsigned sources[voxels_per_thread];
#pragma unroll
  for (int u = 0; u < voxels_per_thread; ++u) {
    const Index i = first + (u * blockDim.x);
    const Index line = divide(i, width);
    const Index slice = divide(line, height);
    const Index volume = divide(slice, depth);
    const unsigned x = i - (line * w);
    const unsigned y = line - (slice * h);
    const unsigned z = slice - (volume * d);
    sources[u] = (((((volume * (d >> 1)) + (z / 2)) * (h >> 1)) + (y / 2)) * (w >> 1)) + (x / 2);
  }
#pragma unroll
  for (int u = 0; u < voxels_per_thread; ++u) {
    out[first + (u * blockDim.x)] = in[sources[u]];
  }
}

extern "C" __global__ void upsample_planted(const float* __restrict__ in, float* __restrict__ out,
                                            Extent depth, Extent height, Extent width) {
  upsample<int64_t>(in, out, depth, height, width,
                    [](int64_t i, Extent by) { return i / by.size; });
}

extern "C" __global__ void upsample_repaired(const float* __restrict__ in, float* __restrict__ out,
                                             Extent depth, Extent height, Extent width) {
  upsample<unsigned>(in, out, depth, height, width,
                     [](unsigned i, Extent by) { return __umulhi(i, by.multiplier) >> by.shift; });
}

// The energy of atoms in the field of fixed sources. Molecules have four atoms, stored together,
// and each of the four has its own potential.

constexpr int source_count = 128;

template <typename Potential>
__device__ __forceinline__ float sum_sources(const float4* sources, float4 atom,
                                             Potential potential) {
  float energy = 0.0f;
#pragma unroll 8
  for (int j = 0; j < source_count; ++j) {
    const float4 source = sources[j];
    const float dx = atom.x - source.x;
    const float dy = atom.y - source.y;
    const float dz = atom.z - source.z;
    energy += source.w * potential(0.05f + (dx * dx) + (dy * dy) + (dz * dz));
  }
  return energy * atom.w;
}

__device__ __forceinline__ void atom_energy(const float4* __restrict__ atoms,
                                            const float4* __restrict__ field,
                                            float* __restrict__ out, int i) {
  __shared__ float4 sources[source_count];
  sources[threadIdx.x] = field[threadIdx.x];
  const float4 atom = atoms[i];
  __syncthreads();
  float energy = 0.0f;
  switch (i % 4) {
    case 0:
      energy = sum_sources(sources, atom, [](float r2) { return rsqrtf(r2); });
      break;
    case 1:
      energy = sum_sources(sources, atom, [](float r2) { return __expf(-r2); });
      break;
    case 2:
      energy = sum_sources(sources, atom, [](float r2) { return __log2f(r2); });
      break;
    default:
      energy = sum_sources(sources, atom, [](float r2) {
        const float overlap = fmaxf(1.0f - r2, 0.0f);
        return overlap * overlap * overlap;
      });
  }
  out[i] = energy;
}

extern "C" __global__ void site_energy_planted(const float4* __restrict__ atoms,
                                               const float4* __restrict__ field,
                                               float* __restrict__ out) {
  atom_energy(atoms, field, out, thread_index());
}

extern "C" __global__ void site_energy_repaired(const float4* __restrict__ atoms,
                                                const float4* __restrict__ field,
                                                float* __restrict__ out) {
  atom_energy(
      atoms, field, out,
      (blockIdx.x * blockDim.x) + (threadIdx.x % warp_lanes * 4) + (threadIdx.x / warp_lanes));
}

// Inclusive prefix sums of rows, four elements to a thread.

constexpr int scan_threads = 1024;

extern "C" __global__ void __launch_bounds__(scan_threads)
    row_cumsum_planted(const float4* __restrict__ in, float4* __restrict__ out) {
  __shared__ float4 row[scan_threads];
  row[threadIdx.x] = in[thread_index()];
  __syncthreads();
  if (threadIdx.x == 0) {
    float running = 0.0f;
#pragma unroll 4
    for (float4& slot : row) {
      float4 v = slot;
      v.x += running;
      v.y += v.x;
      v.z += v.y;
      v.w += v.z;
      running = v.w;
      slot = v;
    }
  }
  __syncthreads();
  out[thread_index()] = row[threadIdx.x];
}

extern "C" __global__ void __launch_bounds__(scan_threads)
    row_cumsum_repaired(const float4* __restrict__ in, float4* __restrict__ out) {
  __shared__ float totals[warp_lanes];
  const int lane = threadIdx.x % warp_lanes;
  const int warp = threadIdx.x / warp_lanes;
  float4 v = in[thread_index()];
  v.y += v.x;
  v.z += v.y;
  v.w += v.z;
  float running = v.w;
#pragma unroll
  for (int offset = 1; offset < warp_lanes; offset *= 2) {
    const float below = __shfl_up_sync(all_lanes, running, offset);
    running += lane >= offset ? below : 0.0f;
  }
  if (lane == warp_lanes - 1) {
    totals[warp] = running;
  }
  __syncthreads();
  const float before = warp_sum(lane < warp ? totals[lane] : 0.0f) + (running - v.w);
  out[thread_index()] = make_float4(v.x + before, v.y + before, v.z + before, v.w + before);
}

// The logits of a mixture-of-experts router, a block for each token.

constexpr int router_threads = 256;
constexpr int expert_count = 16;

extern "C" __global__ void router_logits_planted(const float4* __restrict__ tokens,
                                                 const float4* __restrict__ gates,
                                                 float* __restrict__ out) {
  __shared__ float partial[router_threads];
  const int t = threadIdx.x;
  const float4 token = tokens[thread_index()];
  for (int expert = 0; expert < expert_count; ++expert) {
    partial[t] = dot4(token, gates[(expert * router_threads) + t]);
    __syncthreads();
    for (int stride = blockDim.x / 2; stride > 0; stride >>= 1) {
      if (t < stride) {
        partial[t] += partial[t + stride];
      }
      __syncthreads();
    }
    if (t == 0) {
      out[(blockIdx.x * expert_count) + expert] = partial[0];
    }
    __syncthreads();
  }
}

extern "C" __global__ void router_logits_repaired(const float4* __restrict__ tokens,
                                                  const float4* __restrict__ gates,
                                                  float* __restrict__ out) {
  __shared__ float partial[router_threads / warp_lanes][expert_count];
  const int t = threadIdx.x;
  const float4 token = tokens[thread_index()];
#pragma unroll 4
  for (int expert = 0; expert < expert_count; ++expert) {
    const float sum = warp_sum(dot4(token, gates[(expert * router_threads) + t]));
    if (t % warp_lanes == 0) {
      partial[t / warp_lanes][expert] = sum;
    }
  }
  __syncthreads();
  if (t < expert_count) {
    float sum = 0.0f;
    for (const auto& of_warp : partial) {
      sum += of_warp[t];
    }
    out[(blockIdx.x * expert_count) + t] = sum;
  }
}

// RMS normalisation with the row kept in shared memory. The two forms differ in their launches.

__device__ __forceinline__ void normalise_row(const float4* __restrict__ in,
                                              const float4* __restrict__ gain,
                                              float4* __restrict__ out, int vectors) {
  extern __shared__ float4 cached_row[];
  const int first = blockIdx.x * vectors;
  float squares = 0.0f;
  for (int i = threadIdx.x; i < vectors; i += blockDim.x) {
    const float4 v = in[first + i];
    cached_row[i] = v;
    squares += dot4(v, v);
  }
  const float scale = rsqrtf(__fdividef(block_sum(squares), 4.0f * vectors) + 1e-6f);
  for (int i = threadIdx.x; i < vectors; i += blockDim.x) {
    const float4 v = cached_row[i];
    const float4 g = gain[i];
    out[first + i] =
        make_float4(v.x * scale * g.x, v.y * scale * g.y, v.z * scale * g.z, v.w * scale * g.w);
  }
}

extern "C" __global__ void rms_norm_planted(const float4* __restrict__ in,
                                            const float4* __restrict__ gain,
                                            float4* __restrict__ out, int vectors) {
  normalise_row(in, gain, out, vectors);
}

extern "C" __global__ void rms_norm_repaired(const float4* __restrict__ in,
                                             const float4* __restrict__ gain,
                                             float4* __restrict__ out, int vectors) {
  normalise_row(in, gain, out, vectors);
}

// A persistent ReLU RNN, a block for each sequence, with its weights in registers.

constexpr int hidden_units = 128;

template <int Sums>
__device__ __forceinline__ void roll_out(const float* __restrict__ weights,
                                         const float* __restrict__ drive, float* __restrict__ out,
                                         int steps) {
  __shared__ float4 state[2][hidden_units / 4];
  const int unit = threadIdx.x;
  float w[hidden_units];
#pragma unroll
  for (int k = 0; k < hidden_units; ++k) {
    w[k] = weights[(k * hidden_units) + unit];
  }
  const float input = drive[thread_index()];
  float h = 0.0f;
  for (int step = 0; step < steps; ++step) {
    // The two buffers alternate so that one barrier a step is enough.
    float4* previous = state[step & 1];
    reinterpret_cast<float*>(previous)[unit] = h;
    __syncthreads();
    float sums[Sums] = {input};
#pragma unroll
    for (int k = 0; k < hidden_units; k += 4) {
      const float4 v = previous[k / 4];
      sums[0] += w[k] * v.x;
      sums[1 % Sums] += w[k + 1] * v.y;
      sums[2 % Sums] += w[k + 2] * v.z;
      sums[3 % Sums] += w[k + 3] * v.w;
    }
#pragma unroll
    for (int s = 1; s < Sums; ++s) {
      sums[0] += sums[s];
    }
    h = fmaxf(sums[0], 0.0f);
    out[(((blockIdx.x * steps) + step) * hidden_units) + unit] = h;
  }
}

extern "C" __global__ void __launch_bounds__(hidden_units, 1)
    rnn_rollout_planted(const float* __restrict__ weights, const float* __restrict__ drive,
                        float* __restrict__ out, int steps) {
  roll_out<1>(weights, drive, out, steps);
}

extern "C" __global__ void __launch_bounds__(hidden_units, 1)
    rnn_rollout_repaired(const float* __restrict__ weights, const float* __restrict__ drive,
                         float* __restrict__ out, int steps) {
  roll_out<4>(weights, drive, out, steps);
}

// Inner products of a few queries with a database. A warp scores one query on a group of rows.

constexpr int query_count = 8;
constexpr int database_rows = 65536;
constexpr int row_vectors = 128;
constexpr int group_rows = 8;
constexpr int group_count = database_rows / group_rows;

__device__ __forceinline__ void score_group(const float4* __restrict__ database,
                                            const float4* __restrict__ queries,
                                            float* __restrict__ out, int query, int group) {
  const int lane = threadIdx.x % warp_lanes;
  float sums[group_rows] = {};
#pragma unroll
  for (int k = 0; k < row_vectors; k += warp_lanes) {
    const float4 q = queries[(query * row_vectors) + k + lane];
#pragma unroll
    for (int r = 0; r < group_rows; ++r) {
      sums[r] += dot4(q, database[(((group * group_rows) + r) * row_vectors) + k + lane]);
    }
  }
  float mine = 0.0f;
#pragma unroll
  for (int r = 0; r < group_rows; ++r) {
    const float sum = warp_sum(sums[r]);
    mine = lane == r ? sum : mine;
  }
  if (lane < group_rows) {
    out[(query * database_rows) + (group * group_rows) + lane] = mine;
  }
}

extern "C" __global__ void vector_search_planted(const float4* __restrict__ database,
                                                 const float4* __restrict__ queries,
                                                 float* __restrict__ out) {
  const int task = thread_index() / warp_lanes;
  score_group(database, queries, out, task / group_count, task % group_count);
}

extern "C" __global__ void vector_search_repaired(const float4* __restrict__ database,
                                                  const float4* __restrict__ queries,
                                                  float* __restrict__ out) {
  const int task = thread_index() / warp_lanes;
  score_group(database, queries, out, task % query_count, task / query_count);
}

// The triad of the STREAM benchmark.

extern "C" __global__ void triad_sound(const float4* __restrict__ a, const float4* __restrict__ b,
                                       float4* __restrict__ out, float scale) {
  const float4 p = a[thread_index()];
  const float4 q = b[thread_index()];
  out[thread_index()] = make_float4(p.x + (scale * q.x), p.y + (scale * q.y), p.z + (scale * q.z),
                                    p.w + (scale * q.w));
}

// A long power series by Horner's rule, which needs one multiply-add for each term and no more.

constexpr int series_terms = 512;
constexpr int points_per_thread = 8;

struct Series {
  float coefficients[series_terms];
};

extern "C" __global__ void power_series_sound(const float* __restrict__ in, float* __restrict__ out,
                                              const __grid_constant__ Series series) {
  const int first = (blockIdx.x * blockDim.x * points_per_thread) + threadIdx.x;
  float x[points_per_thread];
  float y[points_per_thread] = {};
#pragma unroll
  for (int u = 0; u < points_per_thread; ++u) {
    x[u] = in[first + (u * blockDim.x)];
  }
#pragma unroll 64
  for (const float coefficient : series.coefficients) {
#pragma unroll
    for (int u = 0; u < points_per_thread; ++u) {
      y[u] = fmaf(y[u], x[u], coefficient);
    }
  }
#pragma unroll
  for (int u = 0; u < points_per_thread; ++u) {
    out[first + (u * blockDim.x)] = y[u];
  }
}
