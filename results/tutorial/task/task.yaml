# A task for the kernel rms_norm. Lines with CHECK, here and in seed.cu and task.cu, are guesses.
#   tuner check task.yaml --build    compiles it, with no GPU
#   tuner judge task.yaml seed.cu    tests the task, and times the seed
#   tuner run task.yaml              tunes it
version: 1
name: rms_norm
# CHECK: say what it computes, and how its tensors are laid out. A model reads this.
description: The kernel rms_norm must keep its results.
dtype: fp32

# The first candidate: your kernel, and a plan for its launch.
seed: seed.cu
# The tensors, the right answer, and the kernel to beat. original.cuh is your kernel as it was.
plugin:
  sources: [task.cu, original.cuh]
  libraries: [] # cublas or cudnn, if the reference calls one.

# CHECK: the sizes that matter to you. They are checked, timed and traced. `weight` says how much one
# counts in the score; add `max_regression_percent: 0` to one that must not get slower.
shapes:
  - {rows: 2048, columns: 8192, weight: 1}

# Only checked. Hidden ones are drawn anew for each job, and the agent never sees them. List only
# sizes that the kernel takes.
check_shapes:
  - {rows: 489, columns: 1007}
hidden_shapes:
  - {rows: {from: 2, to: 489}, columns: {from: 2, to: 1007}}

# CHECK: values like your real ones. Every shape is checked on each, and timed on the first.
distributions:
  normal: {mean: 0, deviation: 1}
  positive: {from: 0, to: 1}

# The largest error of any element, over its own size plus the root mean square of its row.
# That is for floating-point outputs. Integers must be exact.
tolerance: 1.0e-4
# The oracle is your own kernel, so the reference's error says little. Once task.cu has a more exact
# oracle, remove this line: the bound then shrinks to three times that error.
reference_error_factor: 0

# l2 is cold or warm; load is rested or sustained.
timing: {l2: cold, load: rested}

# Each is a macro in seed.cu. Without a model, `tuner run` searches these.
knobs:
  THREADS: {values: [32, 64, 128, 256, 512, 1024], default: 32}
