name: gated_conv
description: >-
  A causal depthwise convolution of four taps over packed documents, in bf16, with a multiplicative
  gate before it and another after it. A kernel may assume that `tokens` is a multiple of 512 and
  that `channels` is 2048.
architecture: sm_90a
pytorch: {file: gated_conv.py}
seed: best.cu
shapes:
  - {tokens: 16384, channels: 2048}
check_shapes:
  - {tokens: 512, channels: 2048}
