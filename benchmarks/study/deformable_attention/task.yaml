name: deformable_attention
description: >-
  Multi-scale deformable attention in bf16, where each query and head takes a softmax-weighted sum
  of bilinear samples, four from each of four feature maps, with zeros outside a map.
architecture: sm_90a
pytorch: {file: deformable_attention.py}
seed: best.cu
