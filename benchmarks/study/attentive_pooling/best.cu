// Attentive statistics pooling. One kernel takes the softmax-weighted moments of pieces of the
// utterances, and another merges them. No utterance may be empty, and the sizes must be whole
// numbers of blocks.
#include <cuda_bf16.h>

#include <numbers>
#include <tuner/v1/candidate.hpp>

constexpr int threads = 128;
constexpr int width = 4;
constexpr int tile = 128;
constexpr int group = 8;
constexpr float log2_e = std::numbers::log2e_v<float>;

struct alignas(8) Pack {
  __nv_bfloat16 values[width];
};

// The sums of w, w x and w x x, where w = exp(logit - top).
struct alignas(16) Moments {
  float top = -INFINITY;
  float total = 0;
  float sum = 0;
  float squares = 0;
};

__device__ float exponential(float value) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value * log2_e));
  return result;
}

__device__ Moments rescaled(const Moments old, float top) {
  const float factor = exponential(old.top - top);
  return {top, old.total * factor, old.sum * factor, old.squares * factor};
}

__device__ void add_frame(Moments& moments, float x, float logit) {
  const float weight = exponential(logit - moments.top);
  moments.total += weight;
  moments.sum += weight * x;
  moments.squares += weight * x * x;
}

__device__ void reduce_piece(const Pack* __restrict__ x, const Pack* __restrict__ logits, int packs,
                             int begin, int end, Moments* __restrict__ piece) {
  Moments moments[width];
  for (int frame = begin; frame < end; frame += group) {
    Pack xs[group], scores[group];
#pragma unroll
    for (int j = 0; j < group; ++j) {
      const int at = min(frame + j, end - 1) * packs;
      xs[j] = x[at];
      scores[j] = logits[at];
    }
#pragma unroll
    for (int i = 0; i < width; ++i) {
      float top = moments[i].top;
#pragma unroll
      for (const Pack& score : scores) top = fmaxf(top, float(score.values[i]));
      moments[i] = rescaled(moments[i], top);
#pragma unroll
      for (int j = 0; j < group; ++j) {
        const float logit = frame + j < end ? float(scores[j].values[i]) : -INFINITY;
        add_frame(moments[i], float(xs[j].values[i]), logit);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < width; ++i) piece[i] = moments[i];
}

extern "C" __global__ void __launch_bounds__(threads, 6)
    reduce_pieces(const Pack* __restrict__ x, const Pack* __restrict__ logits,
                  const int* __restrict__ starts, Moments* __restrict__ pieces, int packs,
                  int utterances) {
  const int column = blockIdx.x * threads + threadIdx.x;
  const int first = blockIdx.y * tile;
  int utterance = 0;
  for (int beyond = utterances; beyond - utterance > 1;) {
    const int middle = (utterance + beyond) / 2;
    if (starts[middle] <= first) {
      utterance = middle;
    } else {
      beyond = middle;
    }
  }
  for (int begin = first; begin < first + tile; ++utterance) {
    const int end = min(starts[utterance + 1], first + tile);
    // From one piece to the next, the tile or the utterance goes up, so their sum is unique.
    const int piece = blockIdx.y + utterance;
    reduce_piece(x + column, logits + column, packs, begin, end,
                 pieces + (piece * packs + column) * width);
    begin = end;
  }
}

extern "C" __global__ void __launch_bounds__(threads)
    merge_pieces(const Moments* __restrict__ pieces, const int* __restrict__ starts,
                 __nv_bfloat16* __restrict__ out, int channels) {
  const int utterance = blockIdx.y;
  const int first = starts[utterance] / tile + utterance;
  const int last = (starts[utterance + 1] - 1) / tile + utterance;
  const int channel = blockIdx.x * threads + threadIdx.x;
  Moments all;
#pragma unroll 4
  for (int piece = first; piece <= last; ++piece) {
    const Moments loaded = pieces[piece * channels + channel];
    const float top = fmaxf(all.top, loaded.top);
    const Moments a = rescaled(all, top);
    const Moments b = rescaled(loaded, top);
    all = {top, a.total + b.total, a.sum + b.sum, a.squares + b.squares};
  }
  const float mean = all.sum / all.total;
  const float variance = fmaxf(all.squares / all.total - mean * mean, 1e-6f);
  out[2 * utterance * channels + channel] = __float2bfloat16(mean);
  out[(2 * utterance + 1) * channels + channel] = __float2bfloat16(sqrtf(variance));
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const int channels = int(shape["channels"]);
  const int utterances = int(shape["utterances"]);
  const int tiles = int(shape["frames"]) / tile;
  const int packs = channels / width;
  return {
      .launches = {{.kernel = "reduce_pieces",
                    .grid = {uint32_t(packs / threads), uint32_t(tiles)},
                    .block = {threads},
                    .arguments = {tuner::Pointer{"x"}, tuner::Pointer{"logits"},
                                  tuner::Pointer{"starts"}, tuner::Pointer{"pieces"},
                                  tuner::scalar(packs), tuner::scalar(utterances)}},
                   {.kernel = "merge_pieces",
                    .grid = {uint32_t(channels / threads), uint32_t(utterances)},
                    .block = {threads},
                    .arguments = {tuner::Pointer{"pieces"}, tuner::Pointer{"starts"},
                                  tuner::Pointer{"out"}, tuner::scalar(channels)}}},
      .scratch = {{.name = "pieces", .bytes = sizeof(Moments) * (tiles + utterances) * channels}}};
}
