// The judge's own kernels. A `type` is 0 for bf16, 1 for fp16 and 2 for fp32. For an integer, it is
// the width in bits, negated if signed. A `result` points to two zeroed words.
#include "tensors_dialect.cuh"

namespace {

constexpr uint64_t golden_step = 0x9e3779b97f4a7c15;

/// `compare` cuts a longer row into equal pieces, and scales errors by each piece's own RMS.
constexpr uint64_t longest_piece = 4096;

__device__ uint64_t first_index() { return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__device__ uint64_t thread_count() { return uint64_t{gridDim.x} * blockDim.x; }

/// SplitMix64's output function.
__device__ uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

__device__ bool is_integer(int32_t type) { return type < 0 || type > 2; }

__device__ int64_t load_integer(const void* tensor, int32_t type, uint64_t at) {
  if (type == -8) return static_cast<const int8_t*>(tensor)[at];
  if (type == 8) return static_cast<const uint8_t*>(tensor)[at];
  if (type == -16) return static_cast<const int16_t*>(tensor)[at];
  if (type == 16) return static_cast<const uint16_t*>(tensor)[at];
  if (type == -32) return static_cast<const int32_t*>(tensor)[at];
  if (type == 32) return static_cast<const uint32_t*>(tensor)[at];
  return static_cast<const int64_t*>(tensor)[at];
}

__device__ void store_integer(void* tensor, int32_t type, uint64_t at, int64_t value) {
  const int32_t bits = type < 0 ? -type : type;
  if (bits == 8) static_cast<uint8_t*>(tensor)[at] = value;
  if (bits == 16) static_cast<uint16_t*>(tensor)[at] = value;
  if (bits == 32) static_cast<uint32_t*>(tensor)[at] = value;
  if (bits == 64) static_cast<int64_t*>(tensor)[at] = value;
}

__device__ float load(const void* tensor, int32_t type, uint64_t at) {
  if (type == 0) return static_cast<const BFloat16*>(tensor)[at];
  if (type == 1) return static_cast<const Float16*>(tensor)[at];
  return static_cast<const float*>(tensor)[at];
}

__device__ void store(void* tensor, int32_t type, uint64_t at, float value) {
  if (type == 0) static_cast<BFloat16*>(tensor)[at] = value;
  if (type == 1) static_cast<Float16*>(tensor)[at] = value;
  if (type == 2) static_cast<float*>(tensor)[at] = value;
}

/// Turns random bits into a value that is standard normal, or uniform from 0 to 1.
__device__ float draw(uint64_t bits, uint32_t uniform) {
  const float first = ((bits >> 40) + 1) * 0x1p-24f, second = (bits & 0xffffff) * 0x1p-24f;
  return uniform ? second : normal_from(first, second);
}

template <class Number>
__device__ Number sum_over_warp(Number value) {
  for (int gap = warp_lanes / 2; gap > 0; gap /= 2) value += from_lane_across(value, gap);
  return value;
}

}  // namespace

/// Writes `offset + scale * x`, where x is standard normal, or uniform from 0 to 1. Each run of
/// `step_elements` elements lies `rise` above the previous run; this restarts every `steps` runs.
extern "C" __global__ void fill(void* tensor, int32_t type, uint64_t count, uint64_t seed,
                                uint32_t uniform, float offset, float scale, float rise,
                                uint64_t steps, uint64_t step_elements) {
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    const float x = draw(scramble(seed + at * golden_step), uniform);
    const float trend = rise == 0 ? 0 : rise * (at / step_elements % steps);
    store(tensor, type, at, offset + scale * x + trend);
  }
}

/// Like `fill`, but rounds and clamps to [least, most]. A uniform range includes both ends.
extern "C" __global__ void fill_integers(void* tensor, int32_t type, uint64_t count, uint64_t seed,
                                         uint32_t uniform, double offset, double scale, double rise,
                                         uint64_t steps, uint64_t step_elements, double least,
                                         double most) {
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    const uint64_t bits = scramble(seed + at * golden_step);
    double value = uniform ? (scale + 1) * ((bits >> 11) * 0x1p-53) : scale * draw(bits, 0) + 0.5;
    value += offset + (rise == 0 ? 0 : rise * (at / step_elements % steps));
    // NOLINTBEGIN(readability-use-std-min-max): device code cannot call them.
    if (value < least) value = least;
    if (value > most) value = most;
    // NOLINTEND(readability-use-std-min-max)
    const auto whole = static_cast<int64_t>(value);
    store_integer(tensor, type, at, whole - (whole > value));
  }
}

/// Repeats the source if it is shorter than the destination.
extern "C" __global__ void convert(void* to, int32_t to_type, uint64_t count, const void* from,
                                   int32_t from_type, uint64_t from_count) {
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    if (is_integer(from_type)) {
      const int64_t value = load_integer(from, from_type, at % from_count);
      is_integer(to_type) ? store_integer(to, to_type, at, value) : store(to, to_type, at, value);
    } else {
      const float value = load(from, from_type, at % from_count);
      is_integer(to_type) ? store_integer(to, to_type, at, value) : store(to, to_type, at, value);
    }
  }
}

/// The hash is keyed, so that a kernel cannot craft a change that preserves it.
extern "C" __global__ void hash(const uint64_t* words, uint64_t count, uint64_t key, Word* result) {
  Word sum = 0;
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    sum += scramble(words[at] ^ scramble(key + at * golden_step));
  }
  sum = sum_over_warp(sum);
  if (threadIdx.x % warp_lanes == 0) atomicAdd(result, sum);
}

/// `result[0]` counts the bytes of both guard bands that are not 0xff; `result[1]` gets the last.
extern "C" __global__ void scan_guards(const uint8_t* before, const uint8_t* after, uint64_t bytes,
                                       Word* result) {
  for (uint64_t at = first_index(); at < 2 * bytes; at += thread_count()) {
    if ((at < bytes ? before[at] : after[at - bytes]) == 0xff) continue;
    atomicAdd(&result[0], 1);
    atomicMax(&result[1], at);
  }
}

/// Each warp compares one piece of a row. `result[0]` counts the elements beyond the bound.
/// `result[1]` gets the largest error's bits in its upper half, and that element's index below.
extern "C" __global__ void compare(const void* actual, int32_t type, const void* expected,
                                   int32_t expected_type, uint64_t rows, uint64_t row_elements,
                                   float bound, Word* result) {
  const uint64_t pieces = (row_elements + longest_piece - 1) / longest_piece;
  Word wrong = 0, worst = 0;
  for (uint64_t index = first_index() / warp_lanes; index < rows * pieces;
       index += thread_count() / warp_lanes) {
    const uint64_t row_start = index / pieces * row_elements, piece = index % pieces;
    const uint64_t start = row_start + piece * row_elements / pieces;
    const uint64_t end = row_start + (piece + 1) * row_elements / pieces;
    // Sum in doubles: a square that overflowed would make every error in the piece look like zero.
    double squares = 0;
    for (uint64_t at = start + threadIdx.x % warp_lanes; at < end; at += warp_lanes) {
      const double wanted = load(expected, expected_type, at);
      if (is_finite(wanted)) squares += wanted * wanted;
    }
    const float typical = root(sum_over_warp(squares) / (end - start));
    for (uint64_t at = start + threadIdx.x % warp_lanes; at < end; at += warp_lanes) {
      const float value = load(actual, type, at), wanted = load(expected, expected_type, at);
      float error = value == wanted ? 0 : magnitude(value - wanted) / (magnitude(wanted) + typical);
      if (!is_finite(error)) error = __builtin_huge_valf();
      wrong += error > bound;
      const Word ranked = Word{bits_of(error)} << 32 | at;
      // NOLINTNEXTLINE(readability-use-std-min-max): device code cannot call it.
      if (ranked > worst) worst = ranked;
    }
  }
  if (wrong != 0) atomicAdd(&result[0], wrong);
  if (worst > result[1]) atomicMax(&result[1], worst);
}

/// `result[0]` counts the elements that differ, and `result[1]` gets the index of the last.
extern "C" __global__ void compare_integers(const void* actual, const void* expected, int32_t type,
                                            uint64_t count, Word* result) {
  Word wrong = 0, last = 0;
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    if (load_integer(actual, type, at) == load_integer(expected, type, at)) continue;
    ++wrong;
    last = at;
  }
  if (wrong == 0) return;
  atomicAdd(&result[0], wrong);
  atomicMax(&result[1], last);
}

/// Returns an integer's value, or a floating-point element's bits as fp32.
extern "C" __global__ void read_element(const void* tensor, int32_t type, uint64_t at,
                                        Word* result) {
  result[0] = is_integer(type) ? load_integer(tensor, type, at) : bits_of(load(tensor, type, at));
}

extern "C" __global__ void find_difference(const uint8_t* first, const uint8_t* second,
                                           uint64_t count, Word* result) {
  for (uint64_t at = first_index(); at < count; at += thread_count()) {
    if (first[at] != second[at]) result[0] = 1;
  }
}

/// Returns SM cycles and global timer ticks over one interval. The interval starts and ends on a
/// tick, because on some GPUs the global timer advances only once a microsecond.
extern "C" __global__ void read_clocks(uint64_t span_ticks, Word* result) {
  const uint64_t arrival = ticks();
  uint64_t start = arrival;
  while (start == arrival) start = ticks();
  const uint64_t first_cycle = cycles();
  uint64_t end = start;
  while (end - start < span_ticks) end = ticks();
  result[0] = (cycles() - first_cycle) & cycle_mask;
  result[1] = end - start;
}
