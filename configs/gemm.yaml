# A matrix product on a Hopper GPU, against cuBLAS. docs/reference/tasks.md explains every key.
version: 1
name: gemm
description: >
  c = a b', where a is [m, k], b is [n, k] and c is [m, n], all dense and stored by rows.
  8 divides n and k.
dtype: bf16
architecture: sm_90a

seed: gemm/seed.cu
plugin:
  sources: [gemm/task.cu]
  libraries: [cublas]

shapes:
  - {m: 4096, n: 4096, k: 4096}
  - {m: 1536, n: 3520, k: 8192}

check_shapes:
  - {m: 333, n: 200, k: 72}
hidden_shapes:
  - m: {from: 1, to: 1500}
    n: {from: 8, to: 1504, step: 8}
    k: {from: 8, to: 1504, step: 8}

tolerance: 0.01
timing: {l2: cold, load: rested}

knobs:
  BLOCK_N: {values: [128, 160, 256], default: 256, relieves: [idle_sm, tensor_wait]}
  STAGES: {values: [2, 3, 4], default: 4, relieves: [data_wait]}
  BY_PARTITION: {values: [0, 1], default: 0, relieves: [data_wait]}

iterations: 8
