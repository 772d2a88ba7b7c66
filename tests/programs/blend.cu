// A kernel whose source its user has, for a task that is made from its capture.
extern "C" __global__ void blend(const float* x, float* y, float share, int count) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count) y[at] = share * x[at] + y[at];
}
