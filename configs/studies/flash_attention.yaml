# Does a model need fewer iterations with a trace of the shipped binary? docs/studies.md explains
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
budget: {iterations: 10}

# Speed-ups over cuDNN. These are placeholders: fix them from a pilot before the first run.
targets: [0.97, 1.0, 1.03, 1.06]
main_target: 1.0
