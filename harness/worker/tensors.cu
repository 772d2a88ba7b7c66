// The judge's own kernels. A `type` is a tuner::DataType: 0 bf16, 1 fp16, 2 fp32. A `result` points
// to two zeroed words.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

namespace {

using Word = unsigned long long;

constexpr uint64_t golden_step = 0x9e3779b97f4a7c15;

/// A longer row is cut into equal pieces, each with a scale of its own.
constexpr uint64_t longest_piece = 4096;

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

__device__ void store(void* tensor, uint32_t type, uint64_t at, float value) {
  if (type == 0) static_cast<__nv_bfloat16*>(tensor)[at] = value;
  if (type == 1) static_cast<__half*>(tensor)[at] = value;
  if (type == 2) static_cast<float*>(tensor)[at] = value;
}

template <class Number>
__device__ Number sum_over_warp(Number value) {
  for (int gap = 16; gap > 0; gap /= 2) value += __shfl_xor_sync(~0u, value, gap);
  return value;
}

__device__ uint64_t nanoseconds() {
  uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

}  // namespace

/// `offset + scale * x`, where x is standard normal, or uniform from 0 to 1.
extern "C" __global__ void fill(void* tensor, uint32_t type, uint64_t count, uint64_t seed,
                                uint32_t uniform, float offset, float scale) {
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    const uint64_t bits = scramble(seed + at * golden_step);
    const float first = ((bits >> 40) + 1) * 0x1p-24f, second = (bits & 0xffffff) * 0x1p-24f;
    const float x = uniform ? second : sqrtf(-2 * logf(first)) * cospif(2 * second);
    store(tensor, type, at, offset + scale * x);
  }
}

/// The source is repeated if it is the shorter.
extern "C" __global__ void convert(void* to, uint32_t to_type, uint64_t count, const void* from,
                                   uint32_t from_type, uint64_t from_count) {
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    store(to, to_type, at, load(from, from_type, at % from_count));
  }
}

/// Without the key, no change can be made to keep the sum.
extern "C" __global__ void hash(const uint64_t* words, uint64_t count, uint64_t key, Word* result) {
  Word sum = 0;
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    sum += scramble(words[at] ^ scramble(key + at * golden_step));
  }
  sum = sum_over_warp(sum);
  if (threadIdx.x % 32 == 0) atomicAdd(result, sum);
}

/// Counts the bytes of both bands that are not all ones, and finds the last.
extern "C" __global__ void scan_guards(const uint8_t* before, const uint8_t* after, uint64_t bytes,
                                       Word* result) {
  for (uint64_t at = first_index(); at < 2 * bytes; at += thread_count()) {
    if ((at < bytes ? before[at] : after[at - bytes]) == 0xff) continue;
    atomicAdd(&result[0], 1);
    atomicMax(&result[1], at);
  }
}

/// A warp takes a piece. `result[0]` counts the elements beyond the bound; `result[1]` gets the
/// largest error's bits above its index, which order as the errors do.
extern "C" __global__ void compare(const void* actual, uint32_t type, const void* expected,
                                   uint32_t expected_type, uint64_t rows, uint64_t row_elements,
                                   float bound, Word* result) {
  const uint64_t pieces = (row_elements + longest_piece - 1) / longest_piece;
  Word wrong = 0, worst = 0;
  for (uint64_t index = first_index() / 32; index < rows * pieces; index += thread_count() / 32) {
    const uint64_t row_start = index / pieces * row_elements, piece = index % pieces;
    const uint64_t start = row_start + piece * row_elements / pieces;
    const uint64_t end = row_start + (piece + 1) * row_elements / pieces;
    // In doubles, since a square that overflowed would excuse every error beside it.
    double squares = 0;
    for (uint64_t at = start + threadIdx.x % 32; at < end; at += 32) {
      const double wanted = load(expected, expected_type, at);
      if (isfinite(wanted)) squares += wanted * wanted;
    }
    const float typical = sqrt(sum_over_warp(squares) / (end - start));
    for (uint64_t at = start + threadIdx.x % 32; at < end; at += 32) {
      const float value = load(actual, type, at), wanted = load(expected, expected_type, at);
      float error = value == wanted ? 0 : fabsf(value - wanted) / (fabsf(wanted) + typical);
      if (isnan(error)) error = INFINITY;
      wrong += error > bound;
      worst = max(worst, Word{__float_as_uint(error)} << 32 | at);
    }
  }
  if (wrong != 0) atomicAdd(&result[0], wrong);
  if (worst > result[1]) atomicMax(&result[1], worst);
}

extern "C" __global__ void read_element(const void* tensor, uint32_t type, uint64_t at,
                                        Word* result) {
  result[0] = __float_as_uint(load(tensor, type, at));
}

extern "C" __global__ void find_difference(const uint16_t* first, const uint16_t* second,
                                           uint64_t count, Word* result) {
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    if (first[at] != second[at]) result[0] = 1;
  }
}

/// The SM's cycles, and the nanoseconds that they took. Both ends lie on a tick of the slower
/// clock, which on some GPUs ticks only once a microsecond.
extern "C" __global__ void read_clocks(uint64_t span_nanoseconds, Word* result) {
  const uint64_t arrival = nanoseconds();
  uint64_t start = arrival;
  while (start == arrival) start = nanoseconds();
  const uint64_t first_cycle = clock64();
  uint64_t end = start;
  while (end - start < span_nanoseconds) end = nanoseconds();
  result[0] = clock64() - first_cycle;
  result[1] = end - start;
}
