// out[bin][channel] counts the channel's values whose magnitude has the bin's power of two. A block
// counts some rows of 256 channels, and adds its counts to the output. The sizes must be whole
// numbers of blocks.
#include <tuner/v1/candidate.hpp>

constexpr int bins = 32;
constexpr int lowest_exponent = 127 - 20;
constexpr int threads = 512;
constexpr int warps = threads / 32;
constexpr int width = 8;
constexpr int columns = 32 * width;
constexpr int rows = 1536;
constexpr int group = 4;

struct alignas(16) Pack {
  uint32_t pairs[width / 2];
};

__device__ int bin_of(uint32_t bits) {
  const int exponent = (bits >> 7) & 0xff;
  return min(max(exponent - lowest_exponent, 0), bins - 1);
}

extern "C" __global__ void __launch_bounds__(threads) clear_counts(int* out) {
  out[blockIdx.x * threads + threadIdx.x] = 0;
}

extern "C" __global__ void __launch_bounds__(threads, 2)
    count_magnitudes(const Pack* __restrict__ x, int* __restrict__ out, int channels) {
  __shared__ int counts[bins][width][36];
  for (int at = threadIdx.x; at < int(sizeof(counts) / sizeof(int)); at += threads) {
    reinterpret_cast<int*>(counts)[at] = 0;
  }
  __syncthreads();

  const int lane = threadIdx.x % 32;
  const int packs = channels / width;
  const Pack* source = x + blockIdx.y * rows * packs + blockIdx.x * 32 + lane;
#pragma unroll 1
  for (int row = threadIdx.x / 32; row < rows; row += group * warps) {
    Pack loaded[group];
#pragma unroll
    for (int j = 0; j < group; ++j) loaded[j] = source[(row + j * warps) * packs];
#pragma unroll
    for (const Pack& pack : loaded) {
#pragma unroll
      for (int i = 0; i < width; ++i) {
        const int bin = bin_of(pack.pairs[i / 2] >> (i % 2 * 16));
        atomicAdd(&counts[bin][i][lane], 1);
      }
    }
  }
  __syncthreads();

  for (int at = threadIdx.x; at < bins * columns; at += threads) {
    const int bin = at / columns;
    const int column = at % columns;
    const int count = counts[bin][column % width][column / width];
    if (count != 0) atomicAdd(&out[bin * channels + blockIdx.x * columns + column], count);
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const int channels = int(shape["channels"]);
  return {.launches = {{.kernel = "clear_counts",
                        .grid = {uint32_t(bins * channels / threads)},
                        .block = {threads},
                        .arguments = {tuner::Pointer{"out"}}},
                       {.kernel = "count_magnitudes",
                        .grid = {uint32_t(channels / columns), uint32_t(shape["tokens"] / rows)},
                        .block = {threads},
                        .arguments = {tuner::Pointer{"x"}, tuner::Pointer{"out"},
                                      tuner::scalar(channels)}}}};
}
