name: low_rank_update
description: A bf16 matrix plus a product of rank 64, with each column then scaled, (w + u v') * scales.
architecture: sm_90a
pytorch: {file: low_rank_update.py}
seed: best.cu
