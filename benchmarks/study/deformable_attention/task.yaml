name: deformable_attention
description: >-
  Multi-scale deformable attention in bf16, where each query and head takes a softmax-weighted sum
  of bilinear samples, four from each of four feature maps, with zeros outside a map. The maps have
  the same sizes in every shape. A kernel may assume no divisibility of `batch` or `queries`.
architecture: sm_90a
pytorch: {file: deformable_attention.py}
seed: best.cu
shapes:
  - {batch: 8, queries: 6885}
check_shapes:
  - {batch: 2, queries: 1001}
