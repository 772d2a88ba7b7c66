// Small kernels with the kinds of instruction that counting probes and experiments tell apart.

extern "C" __global__ void gather(const int* index, const float* table, float* out) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  out[at] = __expf(table[index[at]]);
}

extern "C" __global__ void divide(const float* in, float* out, int count) {
  float sum = 0;
#pragma unroll 1
  for (int at = 0; at < count; ++at) sum += in[at] / in[threadIdx.x];
  out[threadIdx.x] = sum;
}

extern "C" __global__ void stage(const float4* in, float* out, unsigned stride) {
  __shared__ float4 tile[1024];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  const float* words = &tile[0].x;
  const auto* pairs = reinterpret_cast<const double2*>(tile);
  const auto product = static_cast<float>(pairs[threadIdx.x * 3 % 1024].x * 0.1);
  atomicAdd(out, words[threadIdx.x * stride] + product);
}
