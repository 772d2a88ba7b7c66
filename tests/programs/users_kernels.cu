// A file as a user has it, for `tuner init`.
#include <cuda_bf16.h>

#include <cstdio>

constexpr int tile = 16;

__global__ void scale(float* values, float factor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] *= factor;
}

namespace mine {

__global__ void row_sums_of_squares(const __nv_bfloat16* __restrict__ in, float* out, int rows,
                                    int columns) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int column = 0; column < columns; ++column) {
    const float value = in[row * columns + column];
    out[row * columns + column] = sum += value * value;
  }
}

}  // namespace mine

__global__ void product(const float* a, const float* b, float* c, int m, int n, int k) {
  const int column = blockIdx.x * tile + threadIdx.x;
  const int row = blockIdx.y * tile + threadIdx.y;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + column];
  c[row * n + column] = sum;
}

int main() {
  float* values = nullptr;
  cudaMalloc(&values, 1024);
  scale<<<1, 256>>>(values, 2, 256);
  printf("%s\n", cudaGetErrorString(cudaDeviceSynchronize()));
}
