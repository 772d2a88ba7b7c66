name: low_rank_update
description: A bf16 matrix plus a product of rank 64, with each column then scaled, (w + u v') * scales. A kernel may assume that rows and columns are multiples of 1024, and that the rank never changes.
architecture: sm_90a
pytorch: {file: low_rank_update.py}
seed: best.cu
shapes:
  - {rows: 8192, columns: 8192}
check_shapes:
  - {rows: 1024, columns: 3072}
