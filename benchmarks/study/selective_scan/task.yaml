name: selective_scan
description: >-
  Mamba's selective scan with 16 states for each channel, softplus step sizes, a skip connection and
  a SiLU gate, on channels-last bf16 tensors. A kernel may assume that a sequence has 256 tokens and
  that `channels` is 1536, but no divisibility of `batch`.
architecture: sm_90a
pytorch: {file: selective_scan.py}
seed: best.cu
shapes:
  - {batch: 32, channels: 1536}
check_shapes:
  - {batch: 1, channels: 1536}
