// Multi-scale deformable attention. Four lanes of a warp take one head of one query.
#include <cuda_bf16.h>

#include <tuner/v1/candidate.hpp>

constexpr int heads = 8;
constexpr int levels = 4;
constexpr int points = 4;
constexpr int finest_side = 72;
constexpr int pixels = 72 * 72 + 36 * 36 + 18 * 18 + 9 * 9;
constexpr int lanes = 4;
constexpr int threads = 256;

struct alignas(16) Pack {
  uint32_t pairs[4];
};

// Two neighbouring pixels along one axis, and their weights.
struct Span {
  int first;
  float weights[2];
};

// Both pixels are always inside the map. One that is a pixel or more from the sample weighs 0.
__device__ Span span_at(float centre, float offset, int side) {
  const float at = (centre + 1.0f) * (0.5f * side) - 0.5f + offset;
  const float first = fminf(fmaxf(floorf(at), 0.0f), side - 2.0f);
  return {int(first),
          {fmaxf(1.0f - fabsf(at - first), 0.0f), fmaxf(1.0f - fabsf(at - first - 1.0f), 0.0f)}};
}

__device__ void accumulate(float* sums, const Pack pack, float weight) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    sums[2 * i] += weight * __uint_as_float(pack.pairs[i] << 16);
    sums[2 * i + 1] += weight * __uint_as_float(pack.pairs[i] & 0xffff0000u);
  }
}

__device__ Pack round_to_pack(const float* sums, float scale) {
  Pack pack;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const __nv_bfloat162_raw pair =
        __floats2bfloat162_rn(sums[2 * i] * scale, sums[2 * i + 1] * scale);
    pack.pairs[i] = pair.x | uint32_t{pair.y} << 16;
  }
  return pack;
}

extern "C" __global__ void __launch_bounds__(threads, 4)
    deformable_attention(const Pack* __restrict__ value, const float2* __restrict__ centres,
                         const __nv_bfloat162* __restrict__ offsets,
                         const __nv_bfloat16* __restrict__ logits, Pack* __restrict__ out,
                         int queries) {
  const int lane = threadIdx.x % lanes;
  const int slot = (blockIdx.x * threads + threadIdx.x) / lanes;
  // Lanes beyond the end repeat the last query, because they must take part in the shuffles.
  const int query = min(slot, queries - 1);
  const int head = blockIdx.y;
  const int image = blockIdx.z;
  const int samples = ((image * heads + head) * queries + query) * levels * points;
  const float2 centre = centres[image * queries + query];

  float2 offset[levels];
  float score[levels];
  float top = -INFINITY;
#pragma unroll
  for (int level = 0; level < levels; ++level) {
    offset[level] = __bfloat1622float2(offsets[samples + level * points + lane]);
    score[level] = float(logits[samples + level * points + lane]);
    top = fmaxf(top, score[level]);
  }
  for (int gap = 1; gap < lanes; gap *= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, gap));

  const Pack* map = value + (image * heads + head) * pixels * lanes + lane;
  float sums[8] = {};
  float total = 0;
#pragma unroll
  for (int level = 0; level < levels; ++level) {
    const int side = finest_side >> level;
    const Span x = span_at(centre.x, offset[level].x, side);
    const Span y = span_at(centre.y, offset[level].y, side);
    const float weight = __expf(score[level] - top);
    total += weight;
#pragma unroll
    for (int point = 0; point < points; ++point) {
      const Pack* corners = map + __shfl_sync(~0u, y.first * side + x.first, point, lanes) * lanes;
#pragma unroll
      for (int corner = 0; corner < 4; ++corner) {
        const float share = weight * y.weights[corner / 2] * x.weights[corner % 2];
        accumulate(sums, corners[(corner / 2 * side + corner % 2) * lanes],
                   __shfl_sync(~0u, share, point, lanes));
      }
    }
    map += side * side * lanes;
  }
  for (int gap = 1; gap < lanes; gap *= 2) total += __shfl_xor_sync(~0u, total, gap);

  if (slot < queries) {
    out[((image * queries + query) * heads + head) * lanes + lane] =
        round_to_pack(sums, __fdividef(1.0f, total));
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const auto batch = uint32_t(shape["batch"]);
  const int queries = int(shape["queries"]);
  return {.launches = {{.kernel = "deformable_attention",
                        .grid = {uint32_t((queries * lanes + threads - 1) / threads), heads, batch},
                        .block = {threads},
                        .arguments = {tuner::Pointer{"value"}, tuner::Pointer{"centres"},
                                      tuner::Pointer{"offsets"}, tuner::Pointer{"logits"},
                                      tuner::Pointer{"out"}, tuner::scalar(queries)}}}};
}
