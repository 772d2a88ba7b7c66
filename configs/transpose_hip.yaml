# A task for AMD's GPUs. It has never run on hardware.
version: 1
name: transpose_hip
description: y is the transpose of x, a dense matrix of `rows` by `columns`.
dtype: fp32
architecture: amd

seed: transpose/seed.hip
plugin:
  sources: [transpose/task.hip]

shapes:
  - {rows: 8192, columns: 8192}
check_shapes:
  - {rows: 33, columns: 70}
hidden_shapes:
  - {rows: {from: 1, to: 100}, columns: {from: 1, to: 100}}
tolerance: 1.0e-6

knobs:
  ROWS: {values: [4, 8, 16], default: 8, relieves: [copy_wait, barrier_wait]}
  PADDING: {values: [0, 1], default: 0, relieves: [copy_wait, memory]}

iterations: 4
