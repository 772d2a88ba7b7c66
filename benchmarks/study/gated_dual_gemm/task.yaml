name: gated_dual_gemm
description: The first half of a SwiGLU layer in bf16, silu(x gate') * (x up').
architecture: sm_90a
pytorch: {file: gated_dual_gemm.py}
seed: best.cu
