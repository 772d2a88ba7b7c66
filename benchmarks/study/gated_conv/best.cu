// out[t] = gate_out[t] * sum over lag of weight[lag] * gate_in[t - lag] * x[t - lag], for the lags
// that stay inside the token's document. The sizes must be whole numbers of blocks.
#include <cuda_bf16.h>

#include <tuner/v1/candidate.hpp>

constexpr int taps = 4;
constexpr int threads = 128;
constexpr int width = 8;
constexpr int span = 16;
constexpr int group = 4;

struct alignas(16) Pack {
  __nv_bfloat16 values[width];
};

extern "C" __global__ void __launch_bounds__(threads, 3)
    gated_conv(const Pack* __restrict__ projected, const Pack* __restrict__ weight,
               const int* __restrict__ positions, Pack* __restrict__ out, int packs) {
  const int column = blockIdx.x * threads + threadIdx.x;
  const int first = blockIdx.y * span;

  float weights[taps][width];
  float window[taps][width];
#pragma unroll
  for (int lag = 0; lag < taps; ++lag) {
    const Pack pack = weight[lag * packs + column];
#pragma unroll
    for (int i = 0; i < width; ++i) weights[lag][i] = float(pack.values[i]);
  }
#pragma unroll
  for (int lag = 1; lag < taps; ++lag) {
    // No position reaches back beyond token 0, so any value will do there.
    const int token = max(first - lag, 0);
    const Pack gate_in = projected[token * 3 * packs + column];
    const Pack x = projected[(token * 3 + 2) * packs + column];
#pragma unroll
    for (int i = 0; i < width; ++i) window[lag][i] = float(gate_in.values[i]) * float(x.values[i]);
  }

#pragma unroll 1
  for (int token = first; token < first + span; token += group) {
    Pack gate_in[group], gate_out[group], x[group];
    int position[group];
#pragma unroll
    for (int j = 0; j < group; ++j) {
      const Pack* row = projected + (token + j) * 3 * packs + column;
      gate_in[j] = row[0];
      gate_out[j] = row[packs];
      x[j] = row[2 * packs];
      position[j] = positions[token + j];
    }
#pragma unroll
    for (int j = 0; j < group; ++j) {
      Pack result;
#pragma unroll
      for (int i = 0; i < width; ++i) {
        window[0][i] = float(gate_in[j].values[i]) * float(x[j].values[i]);
        float total = weights[0][i] * window[0][i];
#pragma unroll
        for (int lag = taps - 1; lag > 0; --lag) {
          if (position[j] >= lag) total += weights[lag][i] * window[lag][i];
          window[lag][i] = window[lag - 1][i];
        }
        result.values[i] = __float2bfloat16(float(gate_out[j].values[i]) * total);
      }
      out[(token + j) * packs + column] = result;
    }
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const int tokens = int(shape["tokens"]);
  const int packs = int(shape["channels"]) / width;
  return {.launches = {{.kernel = "gated_conv",
                        .grid = {uint32_t(packs / threads), uint32_t(tokens / span)},
                        .block = {threads},
                        .arguments = {tuner::Pointer{"projected"}, tuner::Pointer{"weight"},
                                      tuner::Pointer{"positions"}, tuner::Pointer{"out"},
                                      tuner::scalar(packs)}}}};
}
