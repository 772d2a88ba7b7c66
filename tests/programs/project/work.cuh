// The one file that a candidate may edit.
__global__ void doubling(const float* x, float* z, int count) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count) z[at] = 2 * x[at];
}

void launch(const float* x, float* z, int count, cudaStream_t stream = nullptr) {
  doubling<<<(count + 255) / 256, 256, 0, stream>>>(x, z, count);
}

void work(const float* x, float* z, int count) { launch(x, z, count); }
