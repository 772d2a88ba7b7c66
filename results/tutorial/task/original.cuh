// Divides each row by its root mean square. One block handles one row.
#include <cstdio>

#ifndef THREADS
#define THREADS 32
#endif

__global__ void rms_norm(const float* x, float* y, int rows, int columns) {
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
