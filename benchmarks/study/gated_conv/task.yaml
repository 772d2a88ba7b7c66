name: gated_conv
description: >-
  A causal depthwise convolution of four taps over packed documents, in bf16, with a multiplicative
  gate before it and another after it.
architecture: sm_90a
pytorch: {file: gated_conv.py}
seed: best.cu
