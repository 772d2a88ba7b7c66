# A kernel that memory limits, against the rate at which the GPU copies. It runs on any supported
# NVIDIA GPU. docs/reference/tasks.md explains every key.
version: 1
name: rmsnorm
description: >
  y = x / sqrt(mean(x x) + 1e-6) * gain, for each row of x. x and y are [rows, columns], dense, and
  gain is [columns]. The reference only copies x to y.
dtype: bf16

seed: rmsnorm/seed.cu
plugin:
  sources: [rmsnorm/task.cu]

shapes:
  - {rows: 16384, columns: 4096, weight: 2}
  - {rows: 4096, columns: 16384}
  - {rows: 65536, columns: 768, max_regression_percent: 2}

check_shapes:
  - {rows: 37, columns: 1001}
hidden_shapes:
  - {rows: {from: 1, to: 500}, columns: {from: 1, to: 9000}}
  - {rows: {from: 1, to: 500}, columns: {from: 8, to: 20000, step: 8}}

distributions:
  normal: {}
  off_centre: {mean: 3, deviation: 2}
  near_epsilon: {inputs: {x: {deviation: 0.001}}}
  beyond_fp16: {inputs: {x: {deviation: 1000}}} # Its squares overflow a half.

tolerance: 0.01
timing: {l2: cold, load: rested}

knobs:
  THREADS: {values: [64, 128, 256, 512], default: 256, relieves: [barrier_wait, idle_sm]}
  ITEMS: {values: [1, 2, 4, 8], default: 2, relieves: [memory]}

iterations: 8
