#pragma once

#include <cstdint>
#include <memory>
#include <tuner/v1/task.hpp>

/// One shape of the task. q, k, v and o are all [batch, length, heads, head_size].
struct Attention {
  std::int64_t batch;
  std::int64_t length;
  std::int64_t heads;
  std::int64_t head_size;
  bool causal;

  explicit Attention(const tuner::Shape& shape)
      : batch(shape["batch"]),
        length(shape["length"]),
        heads(shape["heads"]),
        head_size(shape["head_size"]),
        causal(shape["causal"] != 0) {}
};

std::unique_ptr<tuner::Reference> make_cudnn_attention(const Attention& attention,
                                                       const tuner::Buffers& buffers,
                                                       tuner::Memo& fastest_plan);
