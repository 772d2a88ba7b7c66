// The attention task and its oracle. The oracle shares nothing with the candidates: it uses no
// tensor cores, and keeps scores, weights and sums in fp32.
#include <cuda_bf16.h>

#include <stdexcept>

#include "attention.hpp"

namespace {

constexpr int head_size = 128;
constexpr int keys_in_step = 32;
constexpr int rows_in_warp = 8;
constexpr int warps = 4;
constexpr int rows_in_block = warps * rows_in_warp;
constexpr int quads = head_size / 4;

/// The padding spreads one column of 32 rows over all banks.
using Rows = float4[32][quads + 1];

__device__ void load_rows(Rows& rows, const __nv_bfloat16* head, int first, int length,
                          size_t token_stride) {
  for (int at = threadIdx.x; at < 32 * quads; at += blockDim.x) {
    const int row = at / quads, quad = at % quads;
    float4 values{};
    if (first + row < length) {
      const auto* pairs =
          reinterpret_cast<const __nv_bfloat162*>(head + (first + row) * token_stride + quad * 4);
      const float2 low = __bfloat1622float2(pairs[0]), high = __bfloat1622float2(pairs[1]);
      values = {low.x, low.y, high.x, high.y};
    }
    rows[row][quad] = values;
  }
}

/// For the scores a lane owns one key; for the output, four columns.
__global__ void __launch_bounds__(32 * warps)
    exact_attention(const __nv_bfloat16* q, const __nv_bfloat16* k, const __nv_bfloat16* v,
                    float* o, int length, bool causal) {
  __shared__ Rows queries, step_rows;
  __shared__ float weights[rows_in_block][keys_in_step];
  const int lane = threadIdx.x % 32, warp_row = threadIdx.x / 32 * rows_in_warp;
  const int first_row = blockIdx.x * rows_in_block;
  const size_t token_stride = size_t{gridDim.y} * head_size;
  const size_t head = size_t{blockIdx.z} * length * token_stride + blockIdx.y * head_size;
  load_rows(queries, q + head, first_row, length, token_stride);

  float top[rows_in_warp], sum[rows_in_warp] = {};
  float4 output[rows_in_warp] = {};
  for (float& value : top) value = -INFINITY;

  const int keys = causal ? min(length, first_row + rows_in_block) : length;
  for (int first_key = 0; first_key < keys; first_key += keys_in_step) {
    __syncthreads();
    load_rows(step_rows, k + head, first_key, length, token_stride);
    __syncthreads();
    float scores[rows_in_warp] = {};
    for (int quad = 0; quad < quads; ++quad) {
      const float4 key = step_rows[lane][quad];
#pragma unroll
      for (int row = 0; row < rows_in_warp; ++row) {
        const float4 query = queries[warp_row + row][quad];
        scores[row] += query.x * key.x + query.y * key.y + query.z * key.z + query.w * key.w;
      }
    }
#pragma unroll
    for (int row = 0; row < rows_in_warp; ++row) {
      const int key = first_key + lane;
      const bool visible = key < length && (!causal || key <= first_row + warp_row + row);
      const float score = visible ? scores[row] / sqrtf(head_size) : -INFINITY;
      float new_top = fmaxf(top[row], score);
      for (int gap = 16; gap > 0; gap /= 2) {
        new_top = fmaxf(new_top, __shfl_xor_sync(~0u, new_top, gap));
      }
      const float keep = expf(top[row] - new_top), weight = expf(score - new_top);
      top[row] = new_top;
      sum[row] = sum[row] * keep + weight;
      float4& out = output[row];
      out = {out.x * keep, out.y * keep, out.z * keep, out.w * keep};
      weights[warp_row + row][lane] = weight;
    }
    __syncthreads();
    load_rows(step_rows, v + head, first_key, length, token_stride);
    __syncthreads();
#pragma unroll 8
    for (int key = 0; key < keys_in_step; ++key) {
      const float4 value = step_rows[key][lane];
#pragma unroll
      for (int row = 0; row < rows_in_warp; ++row) {
        const float weight = weights[warp_row + row][key];
        float4& out = output[row];
        out = {out.x + weight * value.x, out.y + weight * value.y, out.z + weight * value.z,
               out.w + weight * value.w};
      }
    }
  }

#pragma unroll
  for (int row = 0; row < rows_in_warp; ++row) {
    float total = sum[row];
    for (int gap = 16; gap > 0; gap /= 2) total += __shfl_xor_sync(~0u, total, gap);
    const int position = first_row + warp_row + row;
    if (position >= length) return;
    const float4 out = output[row];
    reinterpret_cast<float4*>(o + head + position * token_stride)[lane] = {
        out.x / total, out.y / total, out.z / total, out.w / total};
  }
}

struct AttentionTask : tuner::Task {
  tuner::Problem describe(const tuner::Shape& shape, tuner::DataType type) const override {
    const Attention size(shape);
    if (type != tuner::DataType::bf16 || size.head_size != head_size) {
      throw std::invalid_argument("this task needs dtype bf16 and head_size 128");
    }
    if (size.batch < 1 || size.length < 1 || size.heads < 1) {
      throw std::invalid_argument("batch, length and heads must each be 1 or more");
    }
    const uint64_t rows = size.batch * size.length * size.heads;
    const auto tensor = [&](const char* name) {
      return tuner::Tensor{name, type, rows, head_size};
    };
    // A causal run counts as half, as in the FlashAttention papers.
    const double operations = (size.causal ? 2.0 : 4.0) * rows * size.length * head_size;
    return {{tensor("q"), tensor("k"), tensor("v")}, {tensor("o")}, operations};
  }

  void compute_expected(const tuner::Shape& shape, const tuner::Buffers& buffers,
                        tuner::Stream stream) const override {
    const Attention size(shape);
    const auto input = [&](const char* name) {
      return static_cast<const __nv_bfloat16*>(buffers.at(name));
    };
    const dim3 grid((size.length + rows_in_block - 1) / rows_in_block, size.heads, size.batch);
    exact_attention<<<grid, 32 * warps, 0, stream>>>(input("q"), input("k"), input("v"),
                                                     static_cast<float*>(buffers.at("o")),
                                                     size.length, size.causal);
    if (const cudaError_t error = cudaGetLastError()) {
      throw std::runtime_error(cudaGetErrorString(error));
    }
  }

  std::unique_ptr<tuner::Reference> make_reference(const tuner::Shape& shape,
                                                   const tuner::Buffers& buffers,
                                                   tuner::Memo& memo) const override {
    return make_cudnn_attention(Attention(shape), buffers, memo);
  }
};

}  // namespace

const tuner::Task* tuner_task_v1() {
  static const AttentionTask task;
  return &task;
}
