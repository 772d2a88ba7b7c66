# The default agent: a search over the task's knobs, steered by the report. It needs no key.
version: 1
kind: search
batch: 2 # Candidates built side by side.
