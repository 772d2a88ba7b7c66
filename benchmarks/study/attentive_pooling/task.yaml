name: attentive_pooling
description: >-
  Attentive statistics pooling in bf16, which gives the mean and standard deviation of each channel
  over each packed utterance, weighted by a softmax over that utterance's frames. A kernel may
  assume that `frames` is a multiple of 512, that `channels` is 1536, and that no utterance is
  empty.
architecture: sm_90a
pytorch: {file: attentive_pooling.py}
seed: best.cu
shapes:
  - {frames: 32768, channels: 1536, utterances: 64}
check_shapes:
  - {frames: 1536, channels: 1536, utterances: 6}
