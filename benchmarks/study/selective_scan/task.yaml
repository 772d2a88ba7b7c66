name: selective_scan
description: >-
  Mamba's selective scan with 16 states for each channel, softplus step sizes, a skip connection
  and a SiLU gate, on channels-last bf16 tensors.
architecture: sm_90a
pytorch: {file: selective_scan.py}
seed: best.cu
