name: chunked_linear_attention
description: Causal linear attention in bf16, with an exponential decay for each head, and with queries and keys that all heads share. A kernel may assume that length is a multiple of 256, and that the number and size of the heads never change.
architecture: sm_90a
pytorch: {file: chunked_linear_attention.py}
seed: best.cu
shapes:
  - {batch: 8, length: 4096}
check_shapes:
  - {batch: 2, length: 768}
