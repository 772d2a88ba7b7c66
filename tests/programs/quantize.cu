#include <cstdint>

extern "C" __global__ void quantize(const float* x, int8_t* codes, float* rest, int count) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= count) return;
  const float value = x[at];
  codes[at] = __float2int_rn(8 * value);
  rest[at] = value - __float2int_rn(8 * value) / 8.0f;
}
