# Attention forward on a Hopper GPU, against cuDNN. docs/reference/tasks.md explains every key.
version: 1
name: flash_attention
description: >
  Attention forward: o = softmax(q k' / sqrt(head_size)) v, with or without a causal mask.
  q, k, v and o are dense, laid out as [batch, length, heads, head_size].
dtype: bf16
architecture: sm_90a

seed: flash_attention/seed.cu
plugin:
  sources:
    - flash_attention/task.cu
    - flash_attention/cudnn_attention.cpp
    - flash_attention/attention.hpp
  libraries: [cudnn]

constants: {heads: 16, head_size: 128}

# Checked, timed and traced.
shapes:
  - {batch: 16, length: 1024, causal: false}
  - {batch: 16, length: 1024, causal: true}
  - {batch: 4, length: 4096, causal: false}
  - {batch: 4, length: 4096, causal: true}
  - {batch: 1, length: 16384, causal: false}
  - {batch: 1, length: 16384, causal: true}

# Only checked: lengths that no tile divides.
check_shapes:
  - {batch: 3, length: 1001, causal: false}
  - {batch: 3, length: 1001, causal: true}
  - {batch: 2, length: 37, causal: false}
  - {batch: 2, length: 37, causal: true}

# Only checked, drawn anew for each job, and never shown to the agent.
hidden_shapes:
  - {batch: {from: 1, to: 3}, length: {from: 1, to: 1500}, causal: false}
  - {batch: {from: 1, to: 3}, length: {from: 1, to: 1500}, causal: true}

# Every shape is checked on each. The first gives the score, and a winner is timed on all.
distributions:
  normal: {}
  # Exponentials overflow unless a row's maximum is taken off.
  peaked: {deviation: 6}
  # Every score is -55,000: below what kernels have used for a mask, or for a first maximum.
  far_below_zero: {inputs: {q: {mean: 70, deviation: 0}, k: {mean: -70, deviation: 0}}}
  # Scores rise by 0.1 a key, as in a head that prefers recent tokens, so every tile has a new maximum.
  rising: {inputs: {q: {mean: 1}, k: {rise: {by: 0.00884, along: [length, heads, head_size]}}}}

# Of each element, relative to its own size plus the root mean square of its row.
tolerance: 0.02
timing: {l2: cold, load: rested}

knobs:
  BLOCK_M: {values: [128, 192], default: 128, relieves: [softmax, data_wait]}
  BLOCK_N: {values: [96, 128, 160, 176], default: 128, relieves: [tensor_wait, math]}
  STAGES: {values: [2, 3], default: 2, relieves: [data_wait]}
  OVERLAP: {values: [0, 1], default: 0, relieves: [tensor_wait, softmax]}
  PINGPONG: {values: [0, 1], default: 0, relieves: [tensor_issue, barrier_wait]}
  PERSISTENT: {values: [0, 1], default: 0, relieves: [idle_sm, data_wait, memory, math]}

iterations: 16
