name: chunked_linear_attention
description: Causal linear attention in bf16, with an exponential decay for each head, and with queries and keys that all heads share.
architecture: sm_90a
pytorch: {file: chunked_linear_attention.py}
seed: best.cu
