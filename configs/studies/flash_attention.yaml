# Does a model need fewer iterations with a trace of the shipped binary? docs/reference/studies.md explains
# every key.
version: 1
name: flash_attention
task: flash_attention_causal
agent: relay # Name its model with --model.

arms:
  - tracer: none
  - tracer: counters
  - tracer: ptx
  - tracer: splice
repeats: 3
# A sweep would cost its run a visit to the GPU, and the others would wait for it.
budget: {iterations: 10, sweep_points: 0}

# Speed-ups over cuDNN. The pilot is the knob search in results/flash_attention: on this shape, its
# first change passes 1.0 and its best is 1.11. Anything higher takes a change to the source.
targets: [1.0, 1.11, 1.13, 1.15, 1.17]
main_target: 1.13
