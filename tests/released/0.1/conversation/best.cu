// tuner knobs: ITEMS=1 THREADS=512
// z = 2 x + y in fp32: the smallest complete candidate.
//
// Knobs:
//   THREADS  threads in a block
//   ITEMS    elements for each thread; all their loads are issued before the first use
#include <tuner/v1/candidate.hpp>

extern "C" __global__ void __launch_bounds__(THREADS)
    saxpy(const float* __restrict__ x, const float* __restrict__ y, float* __restrict__ z,
          int64_t count) {
  const int64_t first = int64_t{blockIdx.x} * THREADS * ITEMS + threadIdx.x;
  float sums[ITEMS];
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    const int64_t at = min(first + item * THREADS, count - 1);
    sums[item] = 2 * x[at] + y[at];
  }
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    const int64_t at = first + item * THREADS;
    if (at < count) z[at] = sums[item];
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs& knobs, const tuner::Device&) {
  const int64_t count = shape["count"];
  const int64_t in_block = knobs["THREADS"] * knobs["ITEMS"];
  return {.launches = {{.kernel = "saxpy",
                        .grid = {uint32_t((count + in_block - 1) / in_block)},
                        .block = {THREADS},
                        .arguments = {tuner::Pointer{"x"}, tuner::Pointer{"y"}, tuner::Pointer{"z"},
                                      tuner::scalar(count)}}}};
}
