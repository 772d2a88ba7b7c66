name: gated_dual_gemm
description: The first half of a SwiGLU layer in bf16, silu(x gate') * (x up'). A kernel may assume that tokens is a multiple of 256, and that the other sizes never change.
architecture: sm_90a
pytorch: {file: gated_dual_gemm.py}
seed: best.cu
shapes:
  - {tokens: 16384}
check_shapes:
  - {tokens: 768}
