name: attentive_pooling
description: >-
  Attentive statistics pooling in bf16, which gives the mean and standard deviation of each channel
  over each packed utterance, weighted by a softmax over that utterance's frames.
architecture: sm_90a
pytorch: {file: attentive_pooling.py}
seed: best.cu
