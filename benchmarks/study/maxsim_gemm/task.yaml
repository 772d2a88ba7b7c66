name: maxsim_gemm
description: Late-interaction retrieval scores, which for each query and document sum over the query's tokens the largest dot product with any token of the document. A kernel may assume that documents is a multiple of 8, and that the other sizes never change.
architecture: sm_90a
pytorch: {file: maxsim_gemm.py}
seed: best.cu
shapes:
  - {documents: 768}
check_shapes:
  - {documents: 40}
