// y = x / sqrt(mean(x x) + 1e-6) * gain, for each row of x, in bf16. A block takes a row, and reads
// it twice. It uses nothing that any supported GPU lacks.
//
// Knobs:
//   THREADS  threads in a block
//   ITEMS    neighbouring elements in one load; rows that it does not divide are read singly
#include <cuda_bf16.h>

#include <tuner/v1/candidate.hpp>

constexpr float epsilon = 1e-6f;

template <int count>
struct alignas(2 * count) Pack {
  __nv_bfloat16 values[count];
};

__device__ float sum_over_block(float value) {
  __shared__ float of_warp[THREADS / 32];
  for (int gap = 16; gap > 0; gap /= 2) value += __shfl_xor_sync(~0u, value, gap);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  float sum = 0;
  for (const float part : of_warp) sum += part;
  return sum;
}

template <int count>
__device__ void normalise(const __nv_bfloat16* x, const __nv_bfloat16* gain, __nv_bfloat16* y,
                          int columns) {
  const auto* in = reinterpret_cast<const Pack<count>*>(x);
  const int packs = columns / count;
  float squares = 0;
  for (int at = threadIdx.x; at < packs; at += THREADS) {
    const Pack<count> pack = in[at];
    for (const float value : pack.values) squares += value * value;
  }
  const float scale = rsqrtf(sum_over_block(squares) / columns + epsilon);
  for (int at = threadIdx.x; at < packs; at += THREADS) {
    const Pack<count> gains = reinterpret_cast<const Pack<count>*>(gain)[at];
    Pack<count> pack = in[at];
    for (int i = 0; i < count; ++i) {
      pack.values[i] = float(pack.values[i]) * scale * float(gains.values[i]);
    }
    reinterpret_cast<Pack<count>*>(y)[at] = pack;
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    rmsnorm(const __nv_bfloat16* __restrict__ x, const __nv_bfloat16* __restrict__ gain,
            __nv_bfloat16* __restrict__ y, int columns) {
  const size_t row = size_t{blockIdx.x} * columns;
  if (columns % ITEMS == 0) {
    normalise<ITEMS>(x + row, gain, y + row, columns);
  } else {
    normalise<1>(x + row, gain, y + row, columns);
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  return {.launches = {{.kernel = "rmsnorm",
                        .grid = {uint32_t(shape["rows"])},
                        .block = {THREADS},
                        .arguments = {tuner::Pointer{"x"}, tuner::Pointer{"gain"},
                                      tuner::Pointer{"y"}, tuner::scalar(int(shape["columns"]))}}}};
}
