# For a model that no HTTP route reaches: requests and replies are files in the campaign's relay/.
version: 1
kind: relay
model: a model behind the relay # Name it with --model.
timeout_seconds: 3600 # Without a reply by then, the run ends with exit 3; `resume` waits again.
