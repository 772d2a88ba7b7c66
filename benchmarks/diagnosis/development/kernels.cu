// Everyday kernels, model-written, each with one planted fault and its repair. cases.json names the
// faults. Sizes are fixed, and suit the 132 SMs of an H100 or H200.

#include "driver.cuh"

#define KERNEL(name) \
  extern "C" __global__ void name(const float* __restrict__ in, float* __restrict__ out)

namespace {

constexpr int mega = 1 << 20;
constexpr unsigned all_lanes = 0xffffffff;

__device__ __forceinline__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __forceinline__ const float4* quads(const float* words) {
  return reinterpret_cast<const float4*>(words);
}

__device__ __forceinline__ float4* quads(float* words) { return reinterpret_cast<float4*>(words); }

__device__ __forceinline__ float dot(float4 a, float4 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

__device__ __forceinline__ float warp_sum(float value) {
#pragma unroll
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(all_lanes, value, lanes);
  return value;
}

}  // namespace

// scattered_access: the sum of two matrices, in tiles of 32 by 32.

constexpr int add_side = 4096;

KERNEL(matrix_add_planted) {
  const int row = blockIdx.y * 32 + threadIdx.x;
#pragma unroll
  for (int step = 0; step < 32; step += 8) {
    const int at = row * add_side + blockIdx.x * 32 + threadIdx.y + step;
    out[at] = in[at] + in[add_side * add_side + at];
  }
}

KERNEL(matrix_add_repaired) {
  const int column = blockIdx.x * 32 + threadIdx.x;
#pragma unroll
  for (int step = 0; step < 32; step += 8) {
    const int at = (blockIdx.y * 32 + threadIdx.y + step) * add_side + column;
    out[at] = in[at] + in[add_side * add_side + at];
  }
}

// narrow_access: a saturating addition to 8-bit pixels.

constexpr int pixels = 64 * mega;
constexpr int pixel_threads = 4096 * 256;

KERNEL(brighten_planted) {
  const auto* source = reinterpret_cast<const unsigned char*>(in);
  auto* target = reinterpret_cast<unsigned char*>(out);
#pragma unroll 1
  for (int i = thread_index(); i < pixels; i += pixel_threads) target[i] = min(source[i] + 40, 255);
}

KERNEL(brighten_repaired) {
  const auto* source = reinterpret_cast<const uint4*>(in);
  auto* target = reinterpret_cast<uint4*>(out);
  constexpr unsigned forties = 0x28282828;
#pragma unroll 1
  for (int i = thread_index(); i < pixels / 16; i += pixel_threads) {
    const uint4 v = source[i];
    target[i] = {__vaddus4(v.x, forties), __vaddus4(v.y, forties), __vaddus4(v.z, forties),
                 __vaddus4(v.w, forties)};
  }
}

// bank_conflicts: a transposition through shared memory.

constexpr int transpose_rows = 4096, transpose_columns = 8192;

template <int pitch>
__device__ __forceinline__ void transpose(const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float tile[32][pitch];
  const int top = blockIdx.y * 32, left = blockIdx.x * 32;
#pragma unroll
  for (int step = 0; step < 32; step += 4) {
    const int y = threadIdx.y + step;
    tile[y][threadIdx.x] = in[(top + y) * transpose_columns + left + threadIdx.x];
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < 32; step += 4) {
    const int y = threadIdx.y + step;
    out[(left + y) * transpose_rows + top + threadIdx.x] = tile[threadIdx.x][y];
  }
}

KERNEL(transpose_planted) { transpose<32>(in, out); }
KERNEL(transpose_repaired) { transpose<33>(in, out); }

// atomic_contention: a dot product.

constexpr int dot_length = 16 * mega;
constexpr int dot_threads = 512 * 256;

__device__ __forceinline__ float partial_dot(const float* __restrict__ in) {
  float sum = 0;
#pragma unroll 4
  for (int step = 0; step < dot_length / 4 / dot_threads; ++step) {
    const int i = step * dot_threads + thread_index();
    sum += dot(quads(in)[i], quads(in + dot_length)[i]);
  }
  return sum;
}

KERNEL(dot_product_planted) { atomicAdd(out, partial_dot(in)); }

KERNEL(dot_product_repaired) {
  const float sum = warp_sum(partial_dot(in));
  if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}

// memory_latency: the largest magnitude in each column, as for quantisation.

constexpr int peak_rows = 256, peak_columns = 1024 * 256;

template <int loads_in_flight>
__device__ __forceinline__ void column_peak(const float* __restrict__ in, float* __restrict__ out) {
  const float* column = in + thread_index();
  float peak = 0;
#pragma unroll loads_in_flight
  for (int row = 0; row < peak_rows; ++row) peak = fmaxf(peak, fabsf(column[row * peak_columns]));
  out[thread_index()] = peak;
}

KERNEL(column_peak_planted) { column_peak<1>(in, out); }
KERNEL(column_peak_repaired) { column_peak<16>(in, out); }

// local_memory: a filter along time, with one thread for each channel.

constexpr int taps = 32, fir_batch = 8, fir_steps = 128, fir_channels = 512 * 256;

KERNEL(fir_planted) {
  float ring[taps] = {};
  int head = 0;
#pragma unroll 1
  for (int time = 0; time < fir_steps; time += fir_batch) {
    const int at = time * fir_channels + thread_index();
    float samples[fir_batch];
#pragma unroll
    for (int i = 0; i < fir_batch; ++i) samples[i] = in[at + i * fir_channels];
#pragma unroll
    for (int i = 0; i < fir_batch; ++i) {
      head = (head + 1) & (taps - 1);
      ring[head] = samples[i];
      float sum = 0;
#pragma unroll
      for (int age = 0; age < taps; ++age) {
        sum += ring[(head - age) & (taps - 1)] * (1.f / (age + 2));
      }
      out[at + i * fir_channels] = sum;
    }
  }
}

KERNEL(fir_repaired) {
  float window[taps] = {};
#pragma unroll 1
  for (int time = 0; time < fir_steps; time += fir_batch) {
    const int at = time * fir_channels + thread_index();
    float samples[fir_batch];
#pragma unroll
    for (int i = 0; i < fir_batch; ++i) samples[i] = in[at + i * fir_channels];
#pragma unroll
    for (int i = 0; i < fir_batch; ++i) {
#pragma unroll
      for (int age = taps - 1; age > 0; --age) window[age] = window[age - 1];
      window[0] = samples[i];
      float sum = 0;
#pragma unroll
      for (int age = 0; age < taps; ++age) sum += window[age] * (1.f / (age + 2));
      out[at + i * fir_channels] = sum;
    }
  }
}

// fp64: damped springs, stepped through time.

constexpr int springs = mega, spring_steps = 128;

KERNEL(springs_planted) {
  float position = in[thread_index()], velocity = in[springs + thread_index()];
#pragma unroll 16
  for (int step = 0; step < spring_steps; ++step) {
    velocity = 0.999 * velocity - 0.01 * position;
    position += 0.01 * velocity;
  }
  out[thread_index()] = position;
}

KERNEL(springs_repaired) {
  float position = in[thread_index()], velocity = in[springs + thread_index()];
#pragma unroll 16
  for (int step = 0; step < spring_steps; ++step) {
    velocity = 0.999f * velocity - 0.01f * position;
    position += 0.01f * velocity;
  }
  out[thread_index()] = position;
}

// slow_division: a density estimate with a triangular window, whose width depends on the point.

constexpr int density_points = 2 * mega, density_samples = 128;

KERNEL(density_planted) {
  __shared__ float samples[density_samples];
  if (threadIdx.x < density_samples) samples[threadIdx.x] = in[density_points + threadIdx.x];
  const float x = in[thread_index()], width = 0.1f + 0.2f * x;
  __syncthreads();
  float sum = 0;
#pragma unroll 16
  for (const float sample : samples) sum += __saturatef(1 - fabsf(x - sample) / width);
  out[thread_index()] = sum;
}

KERNEL(density_repaired) {
  __shared__ float samples[density_samples];
  if (threadIdx.x < density_samples) samples[threadIdx.x] = in[density_points + threadIdx.x];
  const float x = in[thread_index()], per_width = 1 / (0.1f + 0.2f * x);
  __syncthreads();
  float sum = 0;
#pragma unroll 16
  for (const float sample : samples) sum += __saturatef(1 - fabsf(x - sample) * per_width);
  out[thread_index()] = sum;
}

// divergence: cells of four interleaved species, each with its own law of growth.

constexpr int cells = mega, growth_steps = 512;

__device__ __forceinline__ float grow(int species, float x) {
  if (species == 0) {
#pragma unroll 32
    for (int step = 0; step < growth_steps; ++step) x = 2.5f * (x - x * x);
  } else if (species == 1) {
#pragma unroll 32
    for (int step = 0; step < growth_steps; ++step) x += 0.002f * (1 - x * x);
  } else if (species == 2) {
#pragma unroll 32
    for (int step = 0; step < growth_steps; ++step) x *= 1.001f - 0.003f * x;
  } else {
#pragma unroll 32
    for (int step = 0; step < growth_steps; ++step) x = x * (0.998f - 0.001f * x) + 0.001f;
  }
  return x;
}

KERNEL(growth_planted) {
  const int cell = thread_index();
  out[cell] = grow(cell % 4, in[cell]);
}

KERNEL(growth_repaired) {
  const int thread = thread_index(), species = thread / 32 % 4;
  const int cell = thread / 128 * 128 + thread % 32 * 4 + species;
  out[cell] = grow(species, in[cell]);
}

// serial_section: RMS normalisation, with one block for each row.

constexpr int norm_rows = 8192, norm_threads = 512, norm_width = 4 * norm_threads;

KERNEL(rms_norm_planted) {
  __shared__ float4 row[norm_threads];
  __shared__ float total;
  const float4 v = quads(in)[thread_index()];
  row[threadIdx.x] = v;
  __syncthreads();
  if (threadIdx.x == 0) {
    float sum = 0;
#pragma unroll 4
    for (const float4 q : row) {
      sum = fmaf(q.w, q.w, fmaf(q.z, q.z, fmaf(q.y, q.y, q.x * q.x + sum)));
    }
    total = sum;
  }
  __syncthreads();
  const float scale = rsqrtf(total / norm_width + 1e-6f);
  quads(out)[thread_index()] = {v.x * scale, v.y * scale, v.z * scale, v.w * scale};
}

KERNEL(rms_norm_repaired) {
  __shared__ float sums[norm_threads / 32];
  const float4 v = quads(in)[thread_index()];
  const int lane = threadIdx.x % 32;
  const float sum = warp_sum(dot(v, v));
  if (lane == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  const float total = warp_sum(lane < norm_threads / 32 ? sums[lane] : 0);
  const float scale = rsqrtf(total / norm_width + 1e-6f);
  quads(out)[thread_index()] = {v.x * scale, v.y * scale, v.z * scale, v.w * scale};
}

// barrier: each warp stages its own series and sums it at 32 points. One series in 16 is long.

constexpr int series_blocks = 512, series_warps = 16, series_rounds = 32;
constexpr int series_count = series_blocks * series_warps * series_rounds;
constexpr int most_terms = 512, series_tables = 256;

template <bool whole_block>
__device__ __forceinline__ void synchronise() {
  if constexpr (whole_block) {
    __syncthreads();
  } else {
    __syncwarp();
  }
}

template <bool whole_block>
__device__ __forceinline__ void sum_series(const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float staged[series_warps][most_terms];
  const float* difficulties = in + series_count * 32;
  const float* tables = difficulties + series_count;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
#pragma unroll 1
  for (int round = 0; round < series_rounds; ++round) {
    const int series = (blockIdx.x * series_warps + warp) * series_rounds + round;
    const float x = in[series * 32 + lane];
    const int terms = difficulties[series] < 1.f / 16 ? most_terms : 32;
    const float* table = tables + series % series_tables * most_terms;
    for (int k = 0; k < terms; k += 32) staged[warp][k + lane] = table[k + lane];
    synchronise<whole_block>();
    float sum = 0;
#pragma unroll 8
    for (int k = 0; k < terms; ++k) sum = sum * x + staged[warp][k];
    out[series * 32 + lane] = sum;
    synchronise<whole_block>();
  }
}

KERNEL(series_planted) { sum_series<true>(in, out); }
KERNEL(series_repaired) { sum_series<false>(in, out); }

// low_occupancy: a blur within rows. The two forms differ only in the shared memory that they ask
// for.

constexpr int blur_rows = 16384, blur_threads = 256;

__device__ __forceinline__ void blur(const float* __restrict__ in, float* __restrict__ out) {
  extern __shared__ float edges[];
  float* firsts = edges;
  float* lasts = edges + blur_threads;
  const int thread = threadIdx.x;
  const float4 v = quads(in)[thread_index()];
  firsts[thread] = v.x;
  lasts[thread] = v.w;
  __syncthreads();
  const float left = lasts[max(thread - 1, 0)], right = firsts[min(thread + 1, blur_threads - 1)];
  quads(out)[thread_index()] = {0.25f * (left + 2 * v.x + v.y), 0.25f * (v.x + 2 * v.y + v.z),
                                0.25f * (v.y + 2 * v.z + v.w), 0.25f * (v.z + 2 * v.w + right)};
}

KERNEL(blur_planted) { blur(in, out); }
KERNEL(blur_repaired) { blur(in, out); }

// dependency_chain: the present value of a periodic cash flow, by Horner's rule. There are so few
// rates that each scheduler has one warp.

constexpr int rates = 132 * 128, flow_quads = 256, flow_periods = 48;

__device__ __forceinline__ void stage_flows(const float* __restrict__ in, float4* flows) {
  flows[threadIdx.x] = quads(in + rates)[threadIdx.x];
  flows[threadIdx.x + 128] = quads(in + rates)[threadIdx.x + 128];
  __syncthreads();
}

KERNEL(present_value_planted) {
  __shared__ float4 flows[flow_quads];
  stage_flows(in, flows);
  const float d = 0.999f - 0.009f * in[thread_index()];
  float value = 0;
#pragma unroll 1
  for (int period = 0; period < flow_periods; ++period) {
#pragma unroll 64
    for (const float4 flow : flows) {
      value = (((value * d + flow.x) * d + flow.y) * d + flow.z) * d + flow.w;
    }
  }
  out[thread_index()] = value;
}

KERNEL(present_value_repaired) {
  __shared__ float4 flows[flow_quads];
  stage_flows(in, flows);
  const float d = 0.999f - 0.009f * in[thread_index()], d4 = d * d * d * d;
  float4 v = {};
#pragma unroll 1
  for (int period = 0; period < flow_periods; ++period) {
#pragma unroll 64
    for (const float4 flow : flows) {
      v = {v.x * d4 + flow.x, v.y * d4 + flow.y, v.z * d4 + flow.z, v.w * d4 + flow.w};
    }
  }
  out[thread_index()] = ((v.x * d + v.y) * d + v.z) * d + v.w;
}

// saturated_pipe: a sawtooth wave, as the sum of its harmonics.

constexpr int wave_samples = 4 * mega, harmonics = 128;

KERNEL(sawtooth_planted) {
  const float phase = 0.5f + in[thread_index()];
  float sum = 0;
#pragma unroll
  for (int k = 1; k <= harmonics; ++k) sum += __sinf(k * phase) * (1.f / k);
  out[thread_index()] = sum;
}

KERNEL(sawtooth_repaired) {
  const float phase = 0.5f + in[thread_index()], twice_cosine = 2 * __cosf(phase);
  float sum = 0, previous = 0, sine = __sinf(phase);
#pragma unroll
  for (int k = 1; k <= harmonics; ++k) {
    sum += sine * (1.f / k);
    const float next = twice_cosine * sine - previous;
    previous = sine;
    sine = next;
  }
  out[thread_index()] = sum;
}

// small_tiles: a matrix product in fp32. A block of 16 by 16 threads has a tile of side 16 * span.

constexpr int gemm_side = 1024;

template <int span>
__device__ __forceinline__ void sgemm(const float* __restrict__ in, float* __restrict__ out) {
  constexpr int side = 16 * span;
  __shared__ float a_tile[side][16], b_tile[16][side];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * side + y, column = blockIdx.x * side + x;
  const float* b = in + gemm_side * gemm_side;
  float sums[span][span] = {};
#pragma unroll 1
  for (int depth = 0; depth < gemm_side; depth += 16) {
#pragma unroll
    for (int i = 0; i < span; ++i) {
      a_tile[y + 16 * i][x] = in[(row + 16 * i) * gemm_side + depth + x];
      b_tile[y][x + 16 * i] = b[(depth + y) * gemm_side + column + 16 * i];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k) {
#pragma unroll
      for (int i = 0; i < span; ++i) {
#pragma unroll
        for (int j = 0; j < span; ++j) sums[i][j] += a_tile[y + 16 * i][k] * b_tile[k][x + 16 * j];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < span; ++i) {
#pragma unroll
    for (int j = 0; j < span; ++j) out[(row + 16 * i) * gemm_side + column + 16 * j] = sums[i][j];
  }
}

KERNEL(sgemm_planted) { sgemm<1>(in, out); }
KERNEL(sgemm_repaired) { sgemm<4>(in, out); }

// l2_misses: the distances of 256 MiB of values from four centres, summed by each thread.

constexpr int distance_values = 64 * mega, distance_threads = 512 * 256, centres = 4;
constexpr int distance_steps = distance_values / 4 / distance_threads;

__device__ __forceinline__ float distance(float4 v, float centre) {
  return fabsf(v.x - centre) + fabsf(v.y - centre) + fabsf(v.z - centre) + fabsf(v.w - centre);
}

KERNEL(distances_planted) {
#pragma unroll 1
  for (int c = 0; c < centres; ++c) {
    const float centre = in[distance_values + c];
    float sum = 0;
#pragma unroll 8
    for (int step = 0; step < distance_steps; ++step) {
      sum += distance(quads(in)[step * distance_threads + thread_index()], centre);
    }
    out[c * distance_threads + thread_index()] = sum;
  }
}

KERNEL(distances_repaired) {
  float sums[centres] = {};
#pragma unroll 8
  for (int step = 0; step < distance_steps; ++step) {
    const float4 v = quads(in)[step * distance_threads + thread_index()];
#pragma unroll
    for (int c = 0; c < centres; ++c) sums[c] += distance(v, in[distance_values + c]);
  }
#pragma unroll
  for (int c = 0; c < centres; ++c) out[c * distance_threads + thread_index()] = sums[c];
}

// The sound kernels run at the memory's rate, or at that of the FMA pipe.

constexpr int stream_words = 64 * mega;

KERNEL(copy_sound) { quads(out)[thread_index()] = quads(in)[thread_index()]; }

KERNEL(silu_sound) {
  const auto silu = [](float x) { return __fdividef(x, 1 + __expf(-x)); };
  const float4 v = quads(in)[thread_index()];
  quads(out)[thread_index()] = {silu(v.x), silu(v.y), silu(v.z), silu(v.w)};
}

constexpr int reduction_words = 112 * mega, reduction_loads = 8;

KERNEL(sum_of_squares_sound) {
  const float4* chunk = quads(in) + blockIdx.x * 256 * reduction_loads + threadIdx.x;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < reduction_loads; ++i) sum += dot(chunk[i * 256], chunk[i * 256]);
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) out[thread_index() / 32] = sum;
}

constexpr int orbit_threads = 132 * 32 * 256;

KERNEL(orbits_sound) {
  const float4 c = quads(in)[thread_index()];
  float4 z = {};
#pragma unroll 64
  for (int step = 0; step < 2048; ++step) {
    z = {z.x * z.x - c.x, z.y * z.y - c.y, z.z * z.z - c.z, z.w * z.w - c.w};
  }
  quads(out)[thread_index()] = z;
}

namespace {

using driver::Case;
using driver::Kernel;

/// Makes a case whose two kernels are launched alike.
Case pair(const char* name, Kernel planted, Kernel repaired, int input_words, int output_words,
          dim3 grid, dim3 block = 256) {
  return {name, input_words, output_words, {planted, grid, block}, {repaired, grid, block}};
}

#define PAIR(name, ...) pair(#name, name##_planted, name##_repaired, __VA_ARGS__)

std::vector<Case> all_cases() {
  constexpr int add_words = add_side * add_side, gemm_words = gemm_side * gemm_side;
  constexpr int transpose_words = transpose_rows * transpose_columns;
  constexpr int fir_words = fir_steps * fir_channels, norm_words = norm_rows * norm_width;
  constexpr int blur_words = blur_rows * blur_threads * 4;
  constexpr int reduction_threads = reduction_words / 4 / reduction_loads;

  Case brighten = PAIR(brighten, pixels / 4, pixels / 4, pixel_threads / 256);
  brighten.holds_bytes = true;
  Case blur = PAIR(blur, blur_words, blur_words, blur_rows, blur_threads);
  blur.first.shared_bytes = 128 * 1024;
  blur.repaired.shared_bytes = 2 * blur_threads * sizeof(float);
  Case sgemm = PAIR(sgemm, 2 * gemm_words, gemm_words, {gemm_side / 16, gemm_side / 16}, {16, 16});
  sgemm.repaired.grid = {gemm_side / 64, gemm_side / 64};
  return {
      brighten,
      blur,
      sgemm,
      PAIR(matrix_add, 2 * add_words, add_words, {add_side / 32, add_side / 32}, {32, 8}),
      PAIR(transpose, transpose_words, transpose_words,
           {transpose_columns / 32, transpose_rows / 32}, {32, 4}),
      PAIR(dot_product, 2 * dot_length, 1, dot_threads / 256),
      PAIR(column_peak, peak_rows * peak_columns, peak_columns, peak_columns / 256),
      PAIR(fir, fir_words, fir_words, fir_channels / 256),
      PAIR(springs, 2 * springs, springs, springs / 256),
      PAIR(density, density_points + density_samples, density_points, density_points / 256),
      PAIR(growth, cells, cells, cells / 256),
      PAIR(rms_norm, norm_words, norm_words, norm_rows, norm_threads),
      PAIR(series, series_count * 33 + series_tables * most_terms, series_count * 32, series_blocks,
           series_warps * 32),
      PAIR(present_value, rates + 4 * flow_quads, rates, rates / 128, 128),
      PAIR(sawtooth, wave_samples, wave_samples, wave_samples / 256),
      PAIR(distances, distance_values + centres, centres * distance_threads,
           distance_threads / 256),
      {"copy", stream_words, stream_words, {copy_sound, stream_words / 4 / 256, 256}},
      {"silu", stream_words, stream_words, {silu_sound, stream_words / 4 / 256, 256}},
      {"sum_of_squares",
       reduction_words,
       reduction_threads / 32,
       {sum_of_squares_sound, reduction_threads / 256, 256}},
      {"orbits", 4 * orbit_threads, 4 * orbit_threads, {orbits_sound, orbit_threads / 256, 256}},
  };
}

}  // namespace

int main(int argc, char** argv) { return driver::run(all_cases(), argc, argv); }
