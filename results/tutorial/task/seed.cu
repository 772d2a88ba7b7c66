#include <tuner/v1/candidate.hpp>

// Divides each row by its root mean square. One block handles one row.
#include <cstdio>

#ifndef THREADS
#define THREADS 32
#endif

extern "C" __global__ void rms_norm(const float* x, float* y, int rows, int columns) {
  __shared__ float sums[THREADS];
  const int row = blockIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int i = threadIdx.x; i < columns; i += THREADS) {
    sum += x[row * columns + i] * x[row * columns + i];
  }
  sums[threadIdx.x] = sum;
  __syncthreads();
  for (int half = THREADS / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
  }
  const float scale = rsqrtf(sums[0] / columns + 1e-6F);
  for (int i = threadIdx.x; i < columns; i += THREADS) {
    y[row * columns + i] = x[row * columns + i] * scale;
  }
}

// Your file's launch: rms_norm<<<rows, THREADS>>>(x, y, rows, columns)
// task.cu has it too.
tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  [[maybe_unused]] const auto rows = static_cast<int>(shape["rows"]);
  [[maybe_unused]] const auto columns = static_cast<int>(shape["columns"]);
  return {.launches = {tuner::Launch{
      .kernel = "rms_norm",
      .grid = {uint32_t(rows)},
      .block = {uint32_t(THREADS)},
      .shared_bytes = uint32_t(0),
      .arguments = {tuner::Pointer{"x"},
                    tuner::Pointer{"y"},
                    tuner::scalar(static_cast<int>(rows)),
                    tuner::scalar(static_cast<int>(columns))}}}};
}
