// Each warp lives for one load and one store, which leaves probes nothing to hide behind.
extern "C" __global__ void float4_copy(const float4* from, float4* to, unsigned count) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) to[index] = from[index];
}
