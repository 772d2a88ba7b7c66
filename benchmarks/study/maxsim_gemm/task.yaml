name: maxsim_gemm
description: Late-interaction retrieval scores, which for each query and document sum over the query's tokens the largest dot product with any token of the document.
architecture: sm_90a
pytorch: {file: maxsim_gemm.py}
seed: best.cu
