name: int4_weight_gemm
description: The product of 16 fp16 tokens with a matrix of packed 4-bit weights that has a scale for each 128 inputs of each output. A kernel may assume that outputs is a multiple of 512, and that the other sizes never change.
architecture: sm_90a
pytorch: {file: int4_weight_gemm.py}
seed: best.cu
shapes:
  - {outputs: 32768}
check_shapes:
  - {outputs: 1536}
