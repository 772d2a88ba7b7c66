// The judge's own kernels. `type` is a tuner::DataType: 0 bf16, 1 fp16, 2 fp32.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

namespace {

__device__ uint64_t first_index() { return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__device__ uint64_t thread_count() { return uint64_t{gridDim.x} * blockDim.x; }

/// SplitMix64's output function.
__device__ uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

__device__ float load(const void* tensor, uint32_t type, uint64_t at) {
  if (type == 0) return static_cast<const __nv_bfloat16*>(tensor)[at];
  if (type == 1) return static_cast<const __half*>(tensor)[at];
  return static_cast<const float*>(tensor)[at];
}

}  // namespace

extern "C" __global__ void fill_normal(void* tensor, uint32_t type, uint64_t count, uint64_t seed) {
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    const uint64_t bits = scramble(scramble(seed) + at * 0x9e3779b97f4a7c15);
    const float radius = sqrtf(-2 * logf(((bits >> 40) + 1) * 0x1p-24f));
    const float value = radius * cospif((bits & 0xffffff) * 0x1p-23f);
    if (type == 0) static_cast<__nv_bfloat16*>(tensor)[at] = value;
    if (type == 1) static_cast<__half*>(tensor)[at] = value;
    if (type == 2) static_cast<float*>(tensor)[at] = value;
  }
}

/// A warp takes a row. `result[0]` counts the elements beyond the tolerance; `result[1]` gets the
/// largest error's bits above its index, which order as the errors do.
extern "C" __global__ void compare(const void* actual, uint32_t type, const float* expected,
                                   uint64_t rows, uint64_t row_elements, float tolerance,
                                   unsigned long long* result) {
  unsigned long long wrong = 0, worst = 0;
  for (uint64_t row = first_index() / 32; row < rows; row += thread_count() / 32) {
    const uint64_t first = row * row_elements + threadIdx.x % 32, end = (row + 1) * row_elements;
    float squares = 0;
    for (uint64_t at = first; at < end; at += 32) squares += expected[at] * expected[at];
    for (int gap = 16; gap > 0; gap /= 2) squares += __shfl_xor_sync(~0u, squares, gap);
    const float typical = sqrtf(squares / row_elements);
    for (uint64_t at = first; at < end; at += 32) {
      const float value = load(actual, type, at);
      float error =
          value == expected[at] ? 0 : fabsf(value - expected[at]) / (fabsf(expected[at]) + typical);
      if (isnan(error)) error = INFINITY;
      wrong += error > tolerance;
      worst = max(worst, static_cast<unsigned long long>(__float_as_uint(error)) << 32 | at);
    }
  }
  if (wrong != 0) atomicAdd(&result[0], wrong);
  if (worst > result[1]) atomicMax(&result[1], worst);
}

extern "C" __global__ void read_element(const void* actual, uint32_t type, const float* expected,
                                        uint64_t at, float* result) {
  result[0] = load(actual, type, at);
  result[1] = expected[at];
}

extern "C" __global__ void find_difference(const uint16_t* first, const uint16_t* second,
                                           uint64_t count, uint32_t* differs) {
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    if (first[at] != second[at]) *differs = 1;
  }
}
