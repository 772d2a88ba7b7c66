// Mamba's selective scan. The channels must be a whole number of blocks.
// A thread takes one channel of one sequence from start to end.
#include <cuda_bf16.h>

#include <numbers>
#include <tuner/v1/candidate.hpp>

constexpr int length = 256;
constexpr int states = 16;
constexpr int threads = 128;
constexpr int group = 4;
constexpr float log2_e = std::numbers::log2e_v<float>;

struct Token {
  __nv_bfloat16 x, delta, gate;
};

__device__ float power_of_two(float exponent) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(exponent));
  return result;
}

__device__ float softplus(float value) {
  return fmaxf(value, 0.0f) + __logf(1.0f + power_of_two(-log2_e * fabsf(value)));
}

__device__ float silu(float value) {
  return __fdividef(value, 1.0f + power_of_two(-log2_e * value));
}

extern "C" __global__ void __launch_bounds__(threads, 3)
    selective_scan(const __nv_bfloat16* __restrict__ x, const __nv_bfloat16* __restrict__ delta,
                   const __nv_bfloat16* __restrict__ gate,
                   const __nv_bfloat162* __restrict__ b_and_c, const float* __restrict__ log_rates,
                   const float* __restrict__ skip, __nv_bfloat16* __restrict__ out, int channels) {
  __shared__ __align__(16) float projections[length][2 * states];
  const int channel = blockIdx.x * threads + threadIdx.x;
  const int origin = blockIdx.y * length * channels + channel;
  const __nv_bfloat162* pairs = b_and_c + blockIdx.y * length * states;

  Token next[group];
#pragma unroll
  for (int j = 0; j < group; ++j) {
    const int at = origin + j * channels;
    next[j] = {x[at], delta[at], gate[at]};
  }
#pragma unroll
  for (int round = 0; round < length * states / threads; ++round) {
    const int at = round * threads + threadIdx.x;
    reinterpret_cast<float2*>(projections)[at] = __bfloat1622float2(pairs[at]);
  }
  float rates[states];
  float state[states] = {};
#pragma unroll
  for (int n = 0; n < states; ++n) rates[n] = -log2_e * __expf(log_rates[channel * states + n]);
  const float skip_weight = skip[channel];
  __syncthreads();

#pragma unroll 1
  for (int time = 0; time < length; time += group) {
    Token now[group];
#pragma unroll
    for (int j = 0; j < group; ++j) {
      now[j] = next[j];
      const int at = origin + (min(time + group, length - group) + j) * channels;
      next[j] = {x[at], delta[at], gate[at]};
    }
#pragma unroll
    for (int j = 0; j < group; ++j) {
      const float* b = projections[time + j];
      const float* c = b + states;
      const float step = softplus(float(now[j].delta));
      const float drive = step * float(now[j].x);
      float y = skip_weight * float(now[j].x);
#pragma unroll
      for (int n = 0; n < states; ++n) {
        state[n] = power_of_two(step * rates[n]) * state[n] + drive * b[n];
        y += state[n] * c[n];
      }
      out[origin + (time + j) * channels] = __float2bfloat16(y * silu(float(now[j].gate)));
    }
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const int channels = int(shape["channels"]);
  return {.launches = {{.kernel = "selective_scan",
                        .grid = {uint32_t(channels / threads), uint32_t(shape["batch"])},
                        .block = {threads},
                        .arguments = {tuner::Pointer{"x"}, tuner::Pointer{"delta"},
                                      tuner::Pointer{"gate"}, tuner::Pointer{"b_and_c"},
                                      tuner::Pointer{"log_rates"}, tuner::Pointer{"skip"},
                                      tuner::Pointer{"out"}, tuner::scalar(channels)}}}};
}
