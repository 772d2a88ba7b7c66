# The smallest complete task. `tuner init` makes one like it from a kernel of your own.
version: 1
name: saxpy
description: z = 2 x + y, over dense vectors of `count` elements.
dtype: fp32

seed: saxpy/seed.cu
plugin:
  sources: [saxpy/task.cu]

shapes:
  - {count: 16777216}
check_shapes:
  - {count: 1001}
hidden_shapes:
  - {count: {from: 1, to: 100000}}
tolerance: 1.0e-6

knobs:
  THREADS: {values: [128, 256, 512], default: 256, relieves: [idle_sm]}
  ITEMS: {values: [1, 2, 4, 8], default: 1, relieves: [memory]}

iterations: 4
