# For a study or a suite on a machine with many cores: a GPU's jobs overlap, and measure in turn.
version: 1
kind: local
jobs_per_gpu: 12
