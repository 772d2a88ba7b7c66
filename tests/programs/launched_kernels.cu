// Kernels with launches as people write them, for `tuner init`.
// NOLINTBEGIN(modernize-macro-to-enum,misc-*,readability-use-std-min-max): people write these too.
#include <cuda_bf16.h>

#include <cstdint>
#include <cstdlib>

#ifndef THREADS
#define THREADS 256
#endif
#define TILE 16
#define DIVIDE_UP(a, b) (((a) + (b) - 1) / (b))

constexpr float leak = 0.01f;

static int blocks_for(int count, int threads) { return (count + threads - 1) / threads; }

__global__ void residual_norm(const __nv_bfloat16* x, const __nv_bfloat16* weights,
                              __nv_bfloat16* doubled, float* y, int rows, int columns, float eps) {
  __shared__ float sums[32];
  const size_t start = (size_t)blockIdx.x * columns;
  float sum = 0;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) {
    const float value = 2 * float(x[start + c]);
    doubled[start + c] = value;
    sum += value * value;
  }
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_xor_sync(~0u, sum, gap);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = 0;
  for (int warp = 0; warp < blockDim.x / 32; ++warp) sum += sums[warp];
  float* row = y + start;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) {
    row[c] = float(doubled[start + c]) * float(weights[c]) * rsqrtf(sum / columns + eps);
  }
}

void launch_norm(const __nv_bfloat16* x, const __nv_bfloat16* weights, __nv_bfloat16* doubled,
                 float* y, int rows, int columns, cudaStream_t stream) {
  residual_norm<<<rows, THREADS, 0, stream>>>(x, weights, doubled, y, rows, columns, 3e-6f);
}

__global__ void copy_view(const float* x, float* y, int rows, int columns, int pitch) {
  for (int c = threadIdx.x; c < columns; c += blockDim.x) {
    y[blockIdx.x * columns + c] = -x[blockIdx.x * pitch + c];
  }
}

void launch_view(const float* x, float* y, int rows, int columns, int pitch) {
  copy_view<<<rows, 128>>>(x + 1, y, rows, columns, pitch);
}

__global__ void leaky(const float* x, const float* bias, float* y, int n, float slope) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float value = x[i] + (bias != nullptr ? bias[i] : 0);
  y[i] = value > 0 ? value : slope * value;
}

void launch_leaky(const float* x, float* y, int count, float slope) {
  const int threads = 128;
  leaky<<<blocks_for(count, threads), threads>>>(x, nullptr, y, count, slope);
}

__global__ void tiled_product(const float* a, const float* b, float* c, int m, int n, int k,
                              float alpha) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int t = 0; t < DIVIDE_UP(k, TILE); ++t) {
    left[ty][tx] = row < m && t * TILE + tx < k ? a[row * k + t * TILE + tx] : 0;
    right[ty][tx] = column < n && t * TILE + ty < k ? b[(t * TILE + ty) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < TILE; ++i) sum += left[ty][i] * right[i][tx];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = alpha * sum;
}

void launch_product(const float* a, const float* b, float* c, int m, int n, int k) {
  dim3 block(TILE, TILE), grid;
  grid.x = DIVIDE_UP(n, block.x);
  grid.y = DIVIDE_UP(m, block.y);
  const float alpha = 1.0f / sqrtf(k);
  tiled_product<<<grid, block>>>(a, b, c, m, n, k, alpha);
}

__global__ void row_maxima(const float* x, float* most, int64_t* where, int columns) {
  extern __shared__ float row[];
  for (int c = threadIdx.x; c < columns; c += blockDim.x) row[c] = x[blockIdx.x * columns + c];
  __syncthreads();
  if (threadIdx.x == 0) {
    int best = 0;
    for (int c = 1; c < columns; ++c) best = row[c] > row[best] ? c : best;
    most[blockIdx.x] = row[best];
    where[blockIdx.x] = best;
  }
}

void launch_maxima(const float* x, float* most, int64_t* where, int rows, int columns) {
  const size_t bytes = columns * sizeof(float);
  row_maxima<<<rows, 64, bytes>>>(x, most, where, columns);
}

__global__ void quantise(const float* x, int8_t* codes, bool* is_negative, int n, float scale) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const int code = __float2int_rn(x[i] * scale);
    codes[i] = code;
    is_negative[i] = code < 0;
  }
}

void launch_quantise(const float* x, int8_t* codes, bool* is_negative, int n) {
  int blocks = (n + 255) / 256;
  if (blocks > 1024) blocks = 1024;
  quantise<<<blocks, 256>>>(x, codes, is_negative, n, 4.0f);
}

__global__ void upper_half(const float* x, float* y, int n) {
  const int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column < n && column >= row) y[row * n + column] = 3 * x[row * n + column];
}

void launch_upper(const float* x, float* y, int n) {
  upper_half<<<dim3((n + 127) / 128, n), 128>>>(x, y, n);
}

__global__ void embed(const float* table, const int* tokens, float* y, int count, int width) {
  const float* from = table + (size_t)tokens[blockIdx.x] * width;
  for (int c = threadIdx.x; c < width; c += blockDim.x) y[blockIdx.x * width + c] = from[c];
}

__global__ void count_bytes(const uint8_t* bytes, unsigned* counts, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&counts[bytes[i]], 1);
}

__global__ void negate_four(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n / 4) {
    const float4 four = reinterpret_cast<const float4*>(x)[i];
    reinterpret_cast<float4*>(y)[i] = make_float4(-four.x, -four.y, -four.z, -four.w);
  }
}

namespace library {

template <class Number, int items>
__global__ void __launch_bounds__(512) third(const Number* x, Number* y, int n) {
  for (int item = 0; item < items; ++item) {
    const int i = (blockIdx.x * items + item) * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] / Number(3);
  }
}

constexpr int usual_items = 2;

void launch_third(const float* x, float* y, int n) {
  third<float, usual_items><<<DIVIDE_UP(n, 256 * usual_items), 256>>>(x, y, n);
}

}  // namespace library

int main() {
  const int large = 1 << 22;
  float *x, *y;
  cudaMalloc(&x, large * sizeof(float));
  cudaMalloc(&y, large * sizeof(float));
  launch_leaky(x, y, large, leak);
  launch_leaky(x, y, 50'000, leak);
  return cudaDeviceSynchronize();
}
// NOLINTEND(modernize-macro-to-enum,misc-*,readability-use-std-min-max)
