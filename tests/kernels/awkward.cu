// A saxpy candidate that is awkward to splice: two launches that share scratch, a cluster, a call,
// a divergent loop, early exits, and no register to spare.
#include <tuner/v1/candidate.hpp>

__device__ __noinline__ float halve(float value, float two) { return value / two; }

extern "C" __global__ void quadruple(const float* x, float* scratch, int64_t count) {
  const int64_t at = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at >= count) return;
  const int turns = threadIdx.x % 3 == 0 ? 4 : threadIdx.x % 3;
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    const int factor = 4 * (turn + 1) / turns;
    *static_cast<volatile float*>(scratch + at) = x[at] * factor;
  }
}

extern "C" __global__ void finish(const float* scratch, const float* y, float* z, int64_t count,
                                  float two) {
  const int64_t at = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const float twice = halve(scratch[min(at, count - 1)], two);
  __syncthreads();
  if (at < count) z[at] = twice + y[at];
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const int64_t count = shape["count"];
  const tuner::Dim3 grid{uint32_t((count + 511) / 512 * 2)};
  const tuner::Pointer scratch{"scratch"};
  return {.launches = {{.kernel = "quadruple",
                        .grid = grid,
                        .block = {256},
                        .arguments = {tuner::Pointer{"x"}, scratch, tuner::scalar(count)}},
                       {.kernel = "finish",
                        .grid = grid,
                        .block = {256},
                        .cluster = {2},
                        .arguments = {scratch, tuner::Pointer{"y"}, tuner::Pointer{"z"},
                                      tuner::scalar(count), tuner::scalar(2.0f)}}},
          .scratch = {{"scratch", uint64_t(count) * 4, true}}};
}
