name: magnitude_histogram
description: >-
  For each channel of bf16 activations, an exact histogram of the magnitudes in 32 bins, one for
  each power of two from 2^-20 to 2^11, where the first and last bins also take all beyond them. A
  kernel may assume that `tokens` is a multiple of 3072 and `channels` a multiple of 1024.
architecture: sm_90a
pytorch: {file: magnitude_histogram.py}
seed: best.cu
shapes:
  - {tokens: 24576, channels: 4096}
check_shapes:
  - {tokens: 3072, channels: 1024}
